// What the TCP servers share.
#pragma once

#include "harness.hpp"
#include "support/server.hpp"

#include <span>

namespace perf {

inline weft::tcp_listener listen_on_loopback(std::function<figures()> own_figures = {}) {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  announce(listener.local_address().port(), std::move(own_figures));
  return listener;
}

/// Runs `handler(stream)` for each connection. The load client ends them by reset, so their errors
/// are expected; it notices for itself when a reply is missing.
template <class Handler>
weft::task<> accept_all(weft::tcp_listener listener, Handler handler) {
  const auto session = [&](weft::tcp_stream peer) -> weft::task<> {
    auto work = handler(std::move(peer));
    [[maybe_unused]] const auto outcome = co_await weft::attempt(std::move(work));
  };
  co_await weft::with_scope([&](weft::scope& sessions) -> weft::task<> {
    for (;;) {
      auto peer = co_await listener.accept();
      sessions.spawn(session, std::move(peer));
    }
  });
}

template <class Stream>
weft::task<> echo_stream(Stream peer, std::size_t bytes) {
  std::vector<char> buffer(bytes);
  while (const std::size_t got = co_await peer.read(buffer))
    co_await peer.write_all(std::span(buffer.data(), got));
}

}  // namespace perf
