#pragma once

// What lets a reactor watch a socket for edges, and so leave it registered from wait to wait.
//
// An edge says only that something has arrived, so a poll may wait for one only if the socket has
// been seen empty since the last. A "ready" flag cannot tell that: its socket may have several
// readers and be known to several reactors, and a woken task need not read. So both sides use
// stamps from one counter, and nothing is ever cleared:
//
// - A reactor draws a stamp after it has taken edges from the kernel, and marks them with it.
// - A reader notes its reactor's latest stamp, then reads. If that finds or leaves the socket
//   empty, it records the stamp: no edge with that stamp or an earlier one has anything left.
//
// A record stays true for ever. One that is out of date costs a futile read, never a wake-up.

#include <atomic>
#include <cstdint>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/published.hpp>

namespace weft::detail {

/// Never 0, and greater than any before it. Any thread.
WEFT_PROCESS_WIDE inline std::uint64_t draw_stamp() noexcept {
  static constinit std::atomic<std::uint64_t> latest{0};
  return latest.fetch_add(1) + 1;
}

/// Part of a socket's state.
struct edge_record {
  std::uint64_t identity = 0;  // A stamp, which tells it from other owners of its number.
  published<std::uint64_t> empty_at;
};

}  // namespace weft::detail
