#pragma once

#include <cstdint>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// While a worker has one, it runs only the tasks that this chooses. See core/drain.hpp.
struct diversion : immovable {
  /// Under `host`'s lock, for a task that is ready or about to be.
  virtual bool wants(worker& host, const task_block& task) const noexcept = 0;

  /// The diverted worker, under `host`'s lock. True if it has seen to a task that it cancels.
  virtual bool take_cancelled(worker& host, task_block& task) noexcept = 0;

  diversion* outer = nullptr;
  task_block* caller = nullptr;  // It is still running, below the chosen tasks on the stack.
  std::uint8_t group = 0;        // The one that had the worker, and has it again afterwards.

 protected:
  ~diversion() = default;
};

/// Under `host`'s lock: the group that pays for the worker's time.
inline std::uint8_t running_group(const worker& host) noexcept {
  return host.diverted != nullptr ? host.diverted->group : static_cast<std::uint8_t>(host.group);
}

/// Under `host`'s lock: whether `task` is in the middle of a turn, though not the current task.
inline bool is_buried(const worker& host, const task_block& task) noexcept {
  for (const diversion* each = host.diverted; each != nullptr; each = each->outer)
    if (each->caller == &task) return true;
  return false;
}

}  // namespace weft::detail
