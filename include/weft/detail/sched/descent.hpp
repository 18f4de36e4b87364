#pragma once

// A parent may run its new children by calling them, which saves most of the cost of a fork.
//
// It parks itself, queues the forks and makes the first child the current task, all as the loop
// would. So timers, cancels, thieves and dumps see nothing unusual. When a child ends without
// suspending and the next is still there, it calls that; after the last it unparks itself.
//
// Whenever anything else happens, it just suspends. The loop then finds the child as the current
// task, with its step still pending. As that child has not left the family, nobody can resume the
// parent's frame before it has suspended.

#include <weft/detail/sched/membership.hpp>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// Inside. New children come in a chain from the last to the first; only that stays the successor.
WEFT_HOT void queue_forks(worker& self) noexcept {
  task_block* child = self.successor;
  while (task_block* earlier = child->next) self.queue.push_fork(*std::exchange(child, earlier));
  self.successor = child;
}

/// Parks the running task and makes `first` current, with `later...` as forks, last one first.
/// `alarm` is that of the parent's wait, or null. False, with nothing done, if the worker is due
/// back in its loop, or the alarm is due: the loop then has to see that the child gets its one try.
template <class... Later>
WEFT_HOT bool descend(worker& self, task_block& parent, timer* alarm, task_block& first,
                      Later&... later) noexcept {
  if (stack_position() < self.stack_limit) [[unlikely]]
    return false;
  worker_lock& lock = self.lock;
  const std::uint64_t overtime = alarm == nullptr ? tuning::turns_in_descent : 0;
  const bool quiet = (lock.begin_entry() & worker_lock::calls) == 0 &&
                     self.turns < self.serve_at_turn + overtime && !parent.is_cancelled() &&
                     (alarm == nullptr || alarm->deadline > self.served_at);
  if (quiet) [[likely]] {
    parent.state = task_block::phase::parked;
    if (alarm != nullptr && alarm->deadline != never) set_alarm(self, parent, *alarm);
    (self.queue.push_fork(later), ...);
    self.turns += 1 + sizeof...(later);
    self.counters.called += 1 + sizeof...(later);
    self.current = &first;
    self.budget.refill();
  }
  lock.leave();
  return quiet;
}

/// After the current task, the family's first, has ended normally: makes `next` current, which is
/// either a sibling or, after the last, the parent. False, with nothing done, if the loop must take
/// over. `alarm` is the one that `descend` was given.
template <bool ToParent>
WEFT_HOT bool pass_on(worker& self, family& children, task_block& next,
                      timer* alarm = nullptr) noexcept {
  worker_lock& lock = self.lock;
  bool quiet =
      (lock.begin_entry() & worker_lock::calls) == 0 && children.lock().is_biased_to(self.lock_id);
  if constexpr (ToParent) {
    const auto parked =
        alarm != nullptr ? task_block::phase::parked_timed : task_block::phase::parked;
    quiet = quiet && next.owner.load(std::memory_order_acquire) == &self && next.state == parked &&
            (alarm == nullptr || !self.queue.in_round());  // A loop of timeouts lets the line run.
    if (quiet && alarm != nullptr) self.timers.remove(*alarm);
    if (quiet) next.state = task_block::phase::active;
  } else {
    quiet = quiet && self.queue.take_fork(next);
  }
  if (quiet) [[likely]] {
    children.remove_first<ToParent>();
    ++self.counters.finished;
    self.current = &next;
    self.next_step = step::yield;
  }
  lock.leave();
  return quiet;
}

}  // namespace weft::detail
