#pragma once

// What all clients share.

#include <list>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include <weft/weft.hpp>

#include "keyspace.hpp"
#include "limits.hpp"
#include "string_map.hpp"

namespace redis {

/// A client's subscriptions, and the messages that wait for it.
struct mailbox {
  std::set<std::string, std::less<>> channels;
  std::string messages;
  weft::event filled;
  weft::event overflowed;

  /// Never waits, so a slow subscriber holds no publisher up. False if it has fallen too far
  /// behind.
  bool post(std::string_view message, std::size_t limit) {
    if (overflowed.is_set() || messages.size() + message.size() > limit) {
      overflowed.set();
      return false;
    }
    if (messages.empty()) filled.set();
    messages += message;
    return true;
  }

  void move_to(std::string& out) {
    out += std::exchange(messages, {});
    filled.reset();
  }
};

struct database {
  explicit database(const limits& chosen) : allowed(chosen) {}

  /// Tells the client that has waited longest for this list, if there is something in it.
  void offer(std::string_view key) {
    const auto line = blocked.find(key);
    if (line != blocked.end() && std::get_if<list>(keys.find(key)) != nullptr)
      line->second.front()->set();
  }

  const limits allowed;

  /// Guards what follows, and every mailbox. It is never held across an await, and destructors
  /// take it, so it is a plain mutex and not a `weft::mutex`.
  std::mutex lock;
  keyspace keys;
  string_map<std::list<weft::event*>> blocked;
  string_map<std::vector<mailbox*>> subscribers;
};

}  // namespace redis
