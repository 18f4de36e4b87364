#pragma once

// The worker loop: run a task until it returns, then, in one entry of the lock, settle it and pick
// the next. A task becomes visible to others only here, after its frames have stopped running.

#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// Runs tasks until none is ready, even after a service.
void run_ready_tasks(worker& self) noexcept;

/// While no task is current: makes the next one current and gives it, or null if none is ready.
task_block* first_turn(worker& self) noexcept;

/// Runs one task until it next returns to the loop, for a driver that steps workers itself. False
/// if none was ready. The worker holds on to the next task between calls, as a thread would.
bool run_one_task(worker& self) noexcept;

}  // namespace weft::detail
