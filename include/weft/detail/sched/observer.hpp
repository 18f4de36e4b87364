#pragma once

#include <weft/detail/base/config.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

struct task_block;
struct worker;

/// All that the scheduler tells the code that measures it. Nothing is called on a fast path: an
/// observer that wants to see a turn lowers `worker::serve_at_turn`.
struct observer : immovable {
  virtual ~observer() = default;

  /// The owner, inside, after each service between two tasks. `next` is about to run, or is null.
  virtual void picked(worker& self, const task_block* next) noexcept = 0;

  /// The owner, outside, while `worker::traced`: its running task is about to wake `task`.
  virtual void waking(worker& self, const task_block& task) noexcept = 0;

  /// The watcher, with no lock held.
  virtual void tick(nanoseconds time) noexcept = 0;

  /// Under the watcher's mutex, as it stops ticking. Gives the time for one more tick, or `never`.
  virtual nanoseconds all_asleep() noexcept = 0;

  /// After the workers and the watcher have exited, while the rest of the pool is whole.
  virtual void stop() noexcept = 0;
};

}  // namespace weft::detail
