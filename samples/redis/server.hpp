#pragma once

// The whole server as one task. It uses no signal, thread or clock but Weft's, so it also runs in
// the simulator.

#include <chrono>
#include <mutex>
#include <weft/weft.hpp>

#include "database.hpp"
#include "limits.hpp"
#include "session.hpp"

namespace redis {

/// Frees expired keys that nobody asks for, a few at a time.
inline weft::task<> sweep_expired(database& data) {
  const auto sweep = [&] {
    const std::lock_guard held(data.lock);
    return data.keys.sweep(256);
  };
  for (;;) {
    const time_point next = sweep();
    co_await weft::select(weft::sleep_until(next), data.keys.sweep_sooner.wait());
    co_await weft::checkpoint();
  }
}

inline weft::task<> serve_clients(weft::tcp_listener& listener, database& data) {
  const auto converse = [&data](weft::tcp_stream peer) -> weft::task<> {
    session client(data, peer);
    // A connection that breaks is nothing to report.
    static_cast<void>(co_await weft::attempt(client.run()));
  };
  // Idle clients never leave by themselves, so the grace is only for replies that are on their way.
  const weft::serve_options options{.max_connections = data.allowed.connections,
                                    .grace = std::chrono::milliseconds(100)};
  co_await weft::serve(listener, converse, options);
}

/// Serves a new, empty database until it is cancelled or `listener` is closed.
inline weft::task<> serve(weft::tcp_listener& listener, limits allowed = {}) {
  database data(allowed);
  co_await weft::race(serve_clients(listener, data), sweep_expired(data));
}

}  // namespace redis
