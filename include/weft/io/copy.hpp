#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <weft/core/attempt.hpp>
#include <weft/core/race.hpp>
#include <weft/core/select.hpp>
#include <weft/core/time_span.hpp>
#include <weft/core/when_all.hpp>
#include <weft/io/stream.hpp>
#include <weft/sync/event.hpp>
#include <weft/time/sleep.hpp>

namespace weft {

struct relay_options {
  /// How long neither direction may move. By default there is no limit.
  time_span idle = std::chrono::nanoseconds::max();
  /// The same once one direction has ended, if that is shorter.
  time_span half_closed = std::chrono::seconds(60);
};

/// How many bytes `relay` carried.
struct relay_totals {
  std::uint64_t a_to_b = 0;
  std::uint64_t b_to_a = 0;
};

namespace detail {

/// Loopback's segments are this large, so more would save few system calls.
inline constexpr std::size_t copy_buffer_size = 65536;

/// Calls `moved` after each step. With `Stepwise`, a step is as small as `to` can make it.
template <bool Stepwise, class From, class To, class Progress>
task<std::uint64_t> pump(From& from, To& to, Progress moved) {
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(copy_buffer_size);
  const std::span<std::byte> buffer(memory.get(), copy_buffer_size);
  for (std::uint64_t total = 0;;) {
    const std::size_t count = co_await from.read(buffer);
    if (count == 0) co_return total;
    total += count;
    for (std::span<const std::byte> rest = buffer.first(count); !rest.empty();) {
      moved();
      std::size_t written = rest.size();
      if constexpr (Stepwise && requires { to.write_some(rest); }) {
        written = co_await to.write_some(rest);
      } else {
        co_await to.write_all(rest);
      }
      rest = rest.subspan(written);
    }
    moved();
  }
}

/// What the two directions of a relay share.
struct relay_watch {
  void note_progress() noexcept { moved_at.store(now(), std::memory_order_relaxed); }

  /// Ends only by failing, once nothing has moved for too long. It is a template, and the select
  /// depends on its argument, so that only a file that relays has to compile it.
  task<> time_out(std::same_as<relay_options> auto limits) {
    for (;;) {
      const bool both_open = !half_closed.is_set();
      const auto patience = both_open ? limits.idle : std::min(limits.idle, limits.half_closed);
      const auto end = after(moved_at.load(std::memory_order_relaxed), saturate(patience));
      if (end <= now()) throw std::system_error(errc::deadline, "relay: nothing moved");
      co_await select(sleep_until(clock::time_point() + end * clock::duration(1)),
                      when(both_open, half_closed.wait()));
    }
  }

  std::atomic<nanoseconds> moved_at{now()};
  event half_closed;
};

template <class From, class To>
task<std::uint64_t> relay_one_way(From& from, To& to, relay_watch& watch) {
  const auto moved = [&watch] { watch.note_progress(); };
  const std::uint64_t total = co_await pump<true>(from, to, moved);
  moved();
  watch.half_closed.set();
  try {
    co_await to.shutdown_write();
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::not_connected) throw;  // The other direction will see to it.
  }
  co_return total;
}

}  // namespace detail

/// Writes all that `from` gives to `to`, and gives the count. It neither flushes nor ends `to`.
/// Fails as either stream does. Cancelling drops what it has read and not yet written.
template <readable_stream From, writable_stream To>
task<std::uint64_t> copy(From& from, To& to) {
  return detail::pump<false>(from, to, [] {});
}

/// Copies both ways until both have ended, and passes each end on with `shutdown_write`. An error
/// in one direction stops both. Fails with `errc::deadline` when nothing moves for as long as
/// `options` allow. Cancelling drops what it has read and not yet written.
template <duplex_stream A, duplex_stream B>
task<relay_totals> relay(A& a, B& b, relay_options options = {}) {
  detail::relay_watch watch;
  const auto ended = co_await race(
      when_all(detail::relay_one_way(a, b, watch), detail::relay_one_way(b, a, watch)),
      watch.time_out(options));
  const auto [forth, back] = std::get<0>(ended);
  co_return relay_totals{forth, back};
}

}  // namespace weft
