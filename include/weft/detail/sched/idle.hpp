#pragma once

// What a worker does when no task is ready: search briefly, then sleep in its reactor.
// inbox.hpp says why no wake-up is lost. All of it is for the owner, outside.
//
// A rescue takes a tick of the watcher and then the waking of a thread. A program that needed one
// will probably need the next, so for a while each burst from idleness has an escort: a second
// worker that is woken with the first, or that sleeps until the same timer, and then searches. If
// it is up first, it waits for the other. This goes on only while escorts find something to steal.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// Returns when there may be work again; false if the worker is to exit.
bool idle(worker& self) noexcept;

/// The steps of `idle`, for a driver that does the waiting itself. `lie_down` gives the time to
/// sleep until, or nothing if there is work after all; `get_up` follows only a time.
void begin_idle(worker& self) noexcept;
std::optional<nanoseconds> lie_down(worker& self) noexcept;
void get_up(worker& self) noexcept;
void end_idle(worker& self) noexcept;

/// For a task that is about to wait for the other end of a stream, which holds `room` items. Should
/// its worker go idle, it lingers, so that one wake serves many items. `self` may be null.
inline void let_stream_run(worker* self, std::size_t room) noexcept {
  if (self == nullptr) return;
  const std::size_t pace = self->chatty ? tuning::quick_item : tuning::slow_item;
  const std::size_t longest = tuning::stream_linger_time;
  const auto span =
      static_cast<std::uint16_t>(std::min(std::min(room / 2, longest) * pace, longest));
  self->linger = std::max(self->linger.get(), span);
}

/// How long to wait for what `lie_down` gave; called once for each sleep. In a flood of timers, to
/// sleep for each would cost more than to fire it, so they gather a little.
nanoseconds sleep_span(worker& self, nanoseconds deadline) noexcept;

/// Whether a search should go on for `tuning::search_time`.
bool worth_spinning(const worker& self) noexcept;

}  // namespace weft::detail
