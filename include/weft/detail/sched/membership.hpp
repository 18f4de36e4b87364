#pragma once

// The steps of a family that every task goes through, kept inline.

#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/guard.hpp>

namespace weft::detail {

WEFT_HOT bool family::launch_quietly(worker& self, task_block& task) noexcept {
  worker_lock& own = self.lock;
  if (!own.try_enter()) [[unlikely]]
    return false;
  const bool quiet = lock_.is_biased_to(self.lock_id) && !cancelled_;
  if (quiet) [[likely]] {
    found_with(task);
    self.queue.push_mobile(task);
  }
  own.leave();
  return quiet;
}

WEFT_HOT void family::leave(worker& self, task_block& task, bool counted) noexcept {
  if (!counted) ++self.counters.finished;
  self.current = nullptr;  // Before entering, so that a claimant that sees the task may read it.
  guard::run(lock_, &self, true, [this, &self, &task](guard& held) WEFT_HOT_LAMBDA {
    members_.remove(task);
    if (task.end == task_block::ending::cancelled) [[unlikely]]
      cut_short_ = true;
    if (!members_.empty() || guardian_ == nullptr) [[likely]]
      return;
    closed_ = cancelled_ = true;
    // The parent goes on at once, as after a call: that is what keeps recursion depth-first.
    task_block* parent = guardian_->task;
    if (held.biased() && parent != nullptr && parent->group == task.group &&
        parent->owner.load(std::memory_order_acquire) == &self) [[likely]] {
      if (unpark(self, *parent, guardian_->on_wake)) self.successor = parent;
    } else {
      guardian_->hold = wait::standing::returning;
      held.wake(*guardian_);
    }
  });
}

template <class Test>
WEFT_HOT bool family::leave_quietly(worker& self, task_block& task, Test may_leave) noexcept {
  worker_lock& own = self.lock;
  if (!own.try_enter()) [[unlikely]]
    return false;
  if (!lock_.is_biased_to(self.lock_id) ||
      (task.previous_sibling == &task && guardian_ != nullptr) || !may_leave()) [[unlikely]] {
    own.leave();
    return false;
  }
  members_.remove(task);
  ++self.counters.quiet_ends;
  return true;
}

}  // namespace weft::detail
