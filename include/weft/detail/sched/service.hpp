#pragma once

// What a worker does between tasks, on a bound of both turns and time: its inbox, I/O and timers.

#include <cstdint>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// Under `host`'s lock, while it is not asleep: queues every task whose wait has ended.
void collect(worker& host, nanoseconds time) noexcept;

/// The owner, inside: `collect`, and the accounting and balancing that go with a clock read.
void serve(worker& self) noexcept;

/// The running task, outside, once it has seen the slice flag. True if it should yield; otherwise
/// the worker has been served in passing.
bool slice_is_spent(worker& self) noexcept;

}  // namespace weft::detail
