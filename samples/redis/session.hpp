#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <utility>
#include <weft/weft.hpp>

#include "../support/linger.hpp"
#include "blocked_pop.hpp"
#include "commands.hpp"
#include "request_parser.hpp"

namespace redis {

/// One connection. It runs all the requests that have arrived, and sends their replies in one
/// write. It reads nothing while it writes, so a client that takes no replies is held back.
class session {
 public:
  session(database& data, weft::tcp_stream& peer)
      : peer_(peer), parser_(data.allowed), client_{data} {}

  ~session() {
    const std::lock_guard held(client_.data.lock);
    for (const std::string& channel : client_.mail.channels)
      remove_member(client_.data.subscribers, channel, &client_.mail);
  }

  /// Fails as the connection does.
  weft::task<> run() {
    while (!client_.quits) {
      const bool needs_input = execute_some();
      if (client_.pop) co_await blocking_pop();
      if (!client_.out.empty()) co_await flush();
      if (!needs_input) continue;
      if (client_.is_subscribed()) {
        const auto won = co_await weft::select(
            peer_.read(parser_.room()), client_.mail.filled.wait(), client_.mail.overflowed.wait());
        if (won.index() == 1) continue;
        if (won.index() == 2 || std::get<0>(won) == 0) co_return;
        parser_.commit(std::get<0>(won));
      } else {
        const std::size_t count = co_await peer_.read(parser_.room());
        if (count == 0) co_return;
        parser_.commit(count);
      }
    }
    co_await sample::linger(peer_);
  }

 private:
  /// Replies are sent once they reach this size, even if more requests have arrived.
  static constexpr std::size_t batch_bytes = 64 << 10;

  /// True if it stopped for lack of input.
  bool execute_some() try {
    const std::lock_guard held(client_.data.lock);
    if (client_.is_subscribed()) client_.mail.move_to(client_.out);
    do {
      const request words = parser_.next();
      if (words.empty()) return true;
      commands::execute(client_, words);
    } while (!client_.pop && !client_.quits && client_.out.size() < batch_bytes);
    return false;
  } catch (const protocol_error& error) {
    reply::error(client_.out, error.what());
    client_.quits = true;
    return false;
  }

  weft::task<> flush() {
    if (client_.is_subscribed()) {
      const auto write = [&]() -> weft::task<> { co_await peer_.write_all(client_.out); };
      const auto overflow = [&]() -> weft::task<> {
        co_await client_.mail.overflowed.wait();
        throw std::system_error(weft::errc::lagged);
      };
      co_await weft::race(write(), overflow());
    } else {
      co_await peer_.write_all(client_.out);
    }
    client_.out.clear();
    if (client_.out.capacity() > 4 * batch_bytes) client_.out.shrink_to_fit();
  }

  weft::task<> blocking_pop() {
    const auto [keys, deadline] = *std::exchange(client_.pop, std::nullopt);
    // Earlier replies go first, so that a client which is slow to take them holds up no line.
    if (!client_.out.empty()) co_await flush();
    blocked_pop pop(client_.data, keys);
    for (;;) {
      const bool taken = pop.try_take(client_.out);
      // A write to a client that has just closed would succeed. A look before the take would miss
      // one that closed in between; after it, the element goes back.
      const auto gone = co_await weft::select(peer_.hung_up(), weft::otherwise);
      if (gone.index() == 0) {
        client_.out.clear();
        co_return unblock("the client has closed");
      }
      if (taken) break;
      const auto won = co_await weft::select_biased(pop.turn.wait(), weft::sleep_until(deadline),
                                                    weft::draining().wait(), peer_.hung_up());
      if (won.index() == 2) co_return unblock("the server is stopping");
      if (won.index() == 1) {
        client_.out += reply::no_array;
        co_return;
      }
    }
    co_await flush();
    pop.delivered();
  }

  void unblock(const std::string& why) {
    reply::error(client_.out, "UNBLOCKED " + why);
    client_.quits = true;
  }

  weft::tcp_stream& peer_;
  request_parser parser_;
  client client_;
};

}  // namespace redis
