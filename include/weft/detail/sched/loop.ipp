#pragma once

#include <weft/detail/sched/descent.hpp>
#include <weft/detail/sched/loop.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/detail/sched/wake.hpp>

namespace weft::detail {

/// Whether a wait that has registered again must withdraw at once. If it parked first, a waker
/// that wakes it in vain at every turn would always come before its cancel or its timer.
WEFT_INLINE bool must_withdraw(worker& self, task_block& task) noexcept {
  timer* alarm = task.waiting->alarm();
  if (alarm == nullptr || alarm->deadline > self.served_at) return task.is_cancelled();
  alarm->fired = true;
  return true;
}

/// Lets a wait withdraw or retry. True if the task's frame is to be resumed.
[[gnu::noinline]] WEFT_INLINE bool continue_wait(worker& self, task_block& task) noexcept {
  if (task.resume == resumption::leave) {
    self.next_step = step::finish;
    return false;
  }
  const bool retrying = task.resume == resumption::retry;
  task.resume = resumption::frame;
  if (retrying && task.waiting->retry(self)) return true;
  const bool withdrawing = !retrying || must_withdraw(self, task);
  if (withdrawing && task.waiting->abort(self)) return true;
  self.next_step = withdrawing ? step::park_firmly : step::park_timed;
  return false;
}

[[gnu::noinline]] WEFT_INLINE void arm(worker& self, task_block& task) noexcept {
  timer* alarm = task.waiting->alarm();
  if (alarm == nullptr || alarm->deadline == never) return;
  if (alarm->deadline <= self.served_at && self.successor != nullptr) {
    // Otherwise another worker could cancel the new child before its first operation.
    alarm->task = &task;
    task.state = task_block::phase::parked_timed;
    self.serve_at_turn = 0;
    if (timer* earlier = std::exchange(self.reprieved, alarm))
      set_alarm(self, *earlier->task, *earlier);
  } else {
    set_alarm(self, task, *alarm);
  }
}

/// Inside.
WEFT_HOT void park(worker& self, task_block& task, step asked) noexcept {
  if (task.woken != resumption::none) [[unlikely]] {
    task.resume = std::exchange(task.woken, resumption::none);
    enqueue(self, task);
  } else if (asked == step::park_firmly) [[unlikely]] {
    task.state = task_block::phase::parked_firmly;
  } else if (task.is_cancelled()) [[unlikely]] {
    task.resume = resumption::withdraw;
    enqueue(self, task);
  } else {
    task.state = task_block::phase::parked;
    if (asked == step::park_timed) arm(self, task);
  }
}

/// Inside: the successor or the queue's next task, or null.
WEFT_HOT task_block* take_next(worker& self) noexcept {
  if (task_block* successor = self.successor) [[unlikely]] {
    self.successor = nullptr;
    // A loop of timeouts or scopes is one successor after another, and must let the line run.
    if (successor->resume == resumption::start || !self.queue.in_round()) [[likely]]
      return successor;
    self.queue.defer(*successor);
  }
  return self.queue.pop();
}

[[gnu::noinline]] WEFT_INLINE task_block* pick_after_service(worker& self) noexcept {
  if (self.home.groups.size() > 1) {
    if (self.successor != nullptr && self.shelved > 0) {
      // A new child gets one turn, or its timeout could end it untried. A parent is no exception.
      if (self.successor->resume == resumption::start) {
        self.serve_at_turn = 0;
      } else {
        self.queue.push(*std::exchange(self.successor, nullptr));
      }
    }
    if (self.successor == nullptr || self.shelved == 0) choose_group(self);
  }
  self.queue.start_round();
  task_block* next = take_next(self);
  if (self.home.observed_by) self.home.observed_by->picked(self, next);
  return next;
}

/// Inside: the task to run next, or null.
WEFT_HOT task_block* pick(worker& self, bool served) noexcept {
  if (!served) [[likely]] {
    if (task_block* next = take_next(self)) [[likely]]
      return next;
    self.current = nullptr;
    serve(self);
    self.dry_at = self.served_at;
  }
  return pick_after_service(self);
}

/// Settles the current task, unless it has finished, and gives the next.
WEFT_HOT task_block* turn(worker& self, worker_lock& lock, step asked) noexcept {
  const bool inside = asked == step::finished;
  task_block* previous = inside ? nullptr : self.current.get();
  std::uint32_t attention = inside ? lock.peek() : lock.begin_entry();
  if ((attention & worker_lock::calls) != 0) [[unlikely]] {
    if (!inside && (attention & (worker_lock::claimed | worker_lock::fenced)) != 0)
      attention = lock.finish_entry();
    if ((attention & (worker_lock::mail | worker_lock::tick)) != 0) self.serve_at_turn = 0;
  }
  const std::uint64_t turns = self.turns + 1;
  self.turns = turns;
  bool service_due = turns >= self.serve_at_turn;

  task_block* next;
  if (asked == step::yield && !service_due && !self.queue.has_forks()) [[likely]] {
    next = &self.queue.rotate(*previous);
  } else if (asked >= step::park) {
    if (!inside) ++self.counters.other_turns;
    if (asked < step::finish) {
      park(self, *previous, asked);
      if (self.successor != nullptr) [[unlikely]]
        queue_forks(self);
    }
    if (service_due) [[unlikely]] {
      self.current = nullptr;
      serve(self);
    }
    next = pick(self, service_due);
  } else {
    service_due = service_due || asked == step::yield_after_service;
    if (service_due) serve(self);  // First, so that what it wakes stands before the yielder.
    self.queue.line_up_siblings(*previous);
    self.queue.push(*previous);
    next = pick(self, service_due);
  }
  self.current = next;
  lock.leave();
  self.budget.refill();
  return next;
}

/// Outside. Runs a task until it asks for something that needs the lock, and gives the next. By
/// then the current task may be one of its children: see descent.hpp. Each common request has its
/// own copy of `turn`, in which the compiler knows the step. With `Streaks`, it goes on for as long
/// as tasks just yield, or just start and end, so that each has a tight loop.
template <bool Streaks>
WEFT_HOT task_block* advance(worker& self, worker_lock& lock, task_block* task) noexcept {
  if (task->resume == resumption::start) {
    for (task->start(); self.next_step == step::finished; task->start()) {
      self.next_step = step::yield;
      task = turn(self, lock, step::finished);
      if (!Streaks || task == nullptr || task->resume != resumption::start) [[unlikely]]
        return task;
    }
    if (self.current == task) task->resume = resumption::frame;
  } else if (task->resume == resumption::frame || continue_wait(self, *task)) [[likely]] {
    task->frame->handle().resume();
  }
  for (;; task->frame->handle().resume()) {
    const step asked = self.next_step;
    if (asked == step::yield) [[likely]] {
      task = turn(self, lock, step::yield);
      if (!Streaks || task == nullptr || task->resume != resumption::frame) [[unlikely]]
        return task;
      continue;
    }
    self.next_step = step::yield;
    if (asked == step::park) return turn(self, lock, step::park);
    task = self.current;
    if (asked == step::proceed) continue;
    if (asked != step::finish) return turn(self, lock, asked);
    task->finish(self);
    return turn(self, lock, std::max(std::exchange(self.next_step, step::yield), step::settled));
  }
}

/// Not inlined, as its caller would lose a register to the frame pointer.
[[gnu::noinline]] WEFT_INLINE void limit_stack(worker& self) noexcept {
  self.stack_limit = stack_position() - tuning::nested_stack;
}

[[gnu::noinline]] WEFT_INLINE task_block* first_turn(worker& self) noexcept {
  return turn(self, self.lock, step::settled);
}

[[gnu::noinline, gnu::aligned(cache_line)]] WEFT_INLINE void run_ready_tasks(
    worker& self) noexcept {
  limit_stack(self);
  worker_lock& lock = self.lock;
  for (task_block* task = first_turn(self); task != nullptr;)
    task = advance<true>(self, lock, task);
}

WEFT_INLINE bool run_one_task(worker& self) noexcept {
  limit_stack(self);
  task_block* task = self.current.get() != nullptr ? self.current.get() : first_turn(self);
  if (task != nullptr) advance<false>(self, self.lock, task);
  return task != nullptr;
}

}  // namespace weft::detail
