#pragma once

// The commands. Each runs under the database's lock and never waits.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "database.hpp"
#include "reply.hpp"
#include "request_parser.hpp"

namespace redis {

/// What a command can see and change.
struct client {
  struct pop_request {
    request keys;
    time_point deadline;
  };

  bool is_subscribed() const { return !mail.channels.empty(); }

  database& data;
  std::string out{};
  mailbox mail{};
  /// These two are left for the session to carry out.
  std::optional<pop_request> pop{};
  bool quits = false;
};

namespace commands {

/// A longer time is refused, so that no deadline overflows.
inline constexpr std::chrono::seconds longest_time = std::chrono::years(100);

/// Whether `word` is `name`, which is in lower case, in any case.
inline bool is(std::string_view word, std::string_view name) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
  };
  return std::ranges::equal(word, name, {}, lower);
}

inline std::int64_t integer(std::string_view text) {
  if (const auto number = to_number<std::int64_t>(text)) return *number;
  throw command_error("ERR value is not an integer or out of range");
}

inline void ping(client& self, request given) {
  if (self.is_subscribed()) return reply::array(self.out, 2, "pong", given.empty() ? "" : given[0]);
  if (!given.empty()) return reply::bulk(self.out, given[0]);
  self.out += "+PONG\r\n";
}

inline void echo(client& self, request given) { reply::bulk(self.out, given[0]); }

inline void quit(client& self, request /*given*/) {
  self.out += reply::ok;
  self.quits = true;
}

inline void get(client& self, request given) {
  if (const auto* text = self.data.keys.find_as<std::string>(given[0]))
    return reply::bulk(self.out, *text);
  self.out += reply::no_string;
}

inline time_point expiry_after(std::string_view count, std::chrono::milliseconds unit) {
  const std::int64_t units = integer(count);
  if (units <= 0 || units > longest_time / unit)
    throw command_error("ERR invalid expire time in 'set' command");
  return weft::clock::now() + units * unit;
}

inline void set(client& self, request given) {
  time_point expiry = never;
  std::optional<bool> must_exist;
  for (std::size_t at = 2; at < given.size(); ++at) {
    const std::string_view word = given[at];
    if ((is(word, "nx") || is(word, "xx")) && !must_exist) {
      must_exist = is(word, "xx");
    } else if ((is(word, "ex") || is(word, "px")) && expiry == never && ++at < given.size()) {
      expiry = expiry_after(given[at], std::chrono::milliseconds(is(word, "ex") ? 1000 : 1));
    } else {
      throw command_error("ERR syntax error");
    }
  }
  const bool allowed = !must_exist || *must_exist == (self.data.keys.find(given[0]) != nullptr);
  if (allowed) self.data.keys.set(given[0], given[1], expiry);
  self.out += allowed ? reply::ok : reply::no_string;
}

inline void incr(client& self, request given) {
  auto* text = self.data.keys.find_as<std::string>(given[0]);
  const std::int64_t old = text != nullptr ? integer(*text) : 0;
  if (old == INT64_MAX) throw command_error("ERR increment or decrement would overflow");
  if (text == nullptr) text = &self.data.keys.add<std::string>(given[0]);
  text->assign(fmt::format_int(old + 1).c_str());
  reply::integer(self.out, old + 1);
}

inline void del(client& self, request given) {
  std::size_t erased = 0;
  for (const std::string_view key : given) erased += self.data.keys.erase(key) ? 1U : 0U;
  reply::integer(self.out, erased);
}

inline void dbsize(client& self, request /*given*/) {
  reply::integer(self.out, self.data.keys.size());
}

template <bool AtHead>
void push(client& self, request given) {
  auto* elements = self.data.keys.find_as<list>(given[0]);
  if (elements == nullptr) elements = &self.data.keys.add<list>(given[0]);
  for (const std::string_view element : given.subspan(1))
    elements->emplace(AtHead ? elements->begin() : elements->end(), element);
  reply::integer(self.out, elements->size());
  self.data.offer(given[0]);
}

inline void llen(client& self, request given) {
  const auto* elements = self.data.keys.find_as<list>(given[0]);
  reply::integer(self.out, elements != nullptr ? elements->size() : 0);
}

inline void lpop(client& self, request given) {
  if (self.data.keys.find_as<list>(given[0]) != nullptr)
    return reply::bulk(self.out, *self.data.keys.pop(given[0]));
  self.out += reply::no_string;
}

inline void blpop(client& self, request given) {
  const double seconds = to_number<double>(given.back()).value_or(-1);
  if (!(seconds >= 0 && seconds <= static_cast<double>(longest_time.count())))
    throw command_error("ERR timeout is not a float or out of range");
  const request keys = given.first(given.size() - 1);
  for (const std::string_view key : keys)
    if (self.data.keys.find_as<list>(key) != nullptr) break;  // A string before a list is an error.
  const auto span =
      std::chrono::ceil<weft::clock::duration>(std::chrono::duration<double>(seconds));
  self.pop = {keys, seconds == 0 ? never : weft::clock::now() + span};
}

inline void publish(client& self, request given) {
  std::size_t receivers = 0;
  if (const auto found = self.data.subscribers.find(given[0]);
      found != self.data.subscribers.end()) {
    std::string message;
    reply::array(message, 3, "message", given[0], given[1]);
    for (mailbox* each : found->second)
      if (each->post(message, self.data.allowed.backlog_bytes)) ++receivers;
  }
  reply::integer(self.out, receivers);
}

inline void subscribe(client& self, request given) {
  for (const std::string_view name : given) {
    const auto [channel, is_new] = self.mail.channels.emplace(name);
    if (is_new) self.data.subscribers[*channel].push_back(&self.mail);
    reply::array(self.out, 3, "subscribe", name);
    reply::integer(self.out, self.mail.channels.size());
  }
}

inline void unsubscribe(client& self, request given) {
  self.mail.move_to(self.out);  // No message may follow the confirmation.
  std::vector<std::string> names(given.begin(), given.end());
  if (given.empty()) names.assign(self.mail.channels.begin(), self.mail.channels.end());
  if (names.empty()) self.out += "*3\r\n$11\r\nunsubscribe\r\n$-1\r\n:0\r\n";
  for (const std::string& name : names) {
    self.mail.channels.erase(name);
    remove_member(self.data.subscribers, name, &self.mail);
    reply::array(self.out, 3, "unsubscribe", name);
    reply::integer(self.out, self.mail.channels.size());
  }
}

struct command {
  std::string_view name;
  void (*run)(client&, request);
  std::size_t fewest_arguments;
  std::size_t most_arguments = SIZE_MAX;
  bool for_subscribers = false;
};

inline constexpr auto table = std::to_array<command>({
    {"get", get, 1, 1},
    {"set", set, 2},
    {"incr", incr, 1, 1},
    {"del", del, 1},
    {"lpush", push<true>, 2},
    {"rpush", push<false>, 2},
    {"lpop", lpop, 1, 1},
    {"blpop", blpop, 2},
    {"llen", llen, 1, 1},
    {"publish", publish, 2, 2},
    {"subscribe", subscribe, 1, SIZE_MAX, true},
    {"unsubscribe", unsubscribe, 0, SIZE_MAX, true},
    {"ping", ping, 0, 1, true},
    {"quit", quit, 0, SIZE_MAX, true},
    {"echo", echo, 1, 1},
    {"dbsize", dbsize, 0, 0},
});

/// Runs a request that is not empty, and appends its reply or its error to `self.out`.
inline void execute(client& self, request words) try {
  const auto found =
      std::ranges::find_if(table, [&](const command& each) { return is(words[0], each.name); });
  const request given = words.subspan(1);
  if (found == table.end())
    throw command_error(fmt::format("ERR unknown command '{}'", words[0].substr(0, 64)));
  if (given.size() < found->fewest_arguments || given.size() > found->most_arguments)
    throw command_error(fmt::format("ERR wrong number of arguments for '{}' command", found->name));
  if (self.is_subscribed() && !found->for_subscribers)
    throw command_error(fmt::format("ERR Can't execute '{}' while subscribed", found->name));
  found->run(self, given);
} catch (const command_error& error) {
  reply::error(self.out, error.what());
}

}  // namespace commands
}  // namespace redis
