#pragma once

#include <array>
#include <chrono>
#include <weft/weft.hpp>

namespace sample {

/// Ends a connection whose peer may still be sending. To close it with unread input would reset it,
/// and the peer might never see the last reply.
inline weft::task<> linger(weft::tcp_stream& peer) {
  const auto deadline = weft::clock::now() + std::chrono::seconds(10);
  co_await peer.shutdown_write();
  std::array<char, 16384> ignored;
  while (weft::clock::now() < deadline) {
    const auto count = co_await weft::attempt(weft::with_deadline(deadline, peer.read(ignored)));
    if (!count || *count == 0) break;
  }
}

}  // namespace sample
