#pragma once

// The two steps of a family that every task goes through, kept inline.

#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/guard.hpp>

namespace weft::detail {

WEFT_HOT bool family::launch(worker* self, task_block& task) noexcept {
  const bool local = task.owner.load(std::memory_order_relaxed) == self;
  {
    const guard held(lock_, self);
    if (closed_) [[unlikely]]
      return false;
    found_with(task);
    if (cancelled_) task.cancelled.store(true, std::memory_order_relaxed);
    if (local && held.biased()) [[likely]] {
      enqueue(*self, task);
      return true;
    }
  }
  if (local) {
    const lock_hold hold(self->lock, &self->lock);
    enqueue(*self, task);
  } else {
    post_task(self, task);
  }
  return true;
}

WEFT_HOT void family::leave(worker& self, task_block& task) noexcept {
  self.current = nullptr;
  ++self.talk;
  ++self.counters.finished;
  guard held(lock_, &self);
  members_.remove(task);
  if (task.end == task_block::ending::cancelled) cut_short_ = true;
  if (!members_.empty() || guardian_ == nullptr) return;
  closed_ = true;
  // The parent goes on at once, as after a call: that is what keeps recursion depth-first.
  task_block* parent = guardian_->task;
  if (held.biased() && parent != nullptr && parent->owner.load(std::memory_order_acquire) == &self)
      [[likely]] {
    if (unpark(self, *parent, resumption::frame)) self.successor = parent;
  } else {
    held.wake(*guardian_);
  }
}

}  // namespace weft::detail
