#pragma once

// The two steps of a family that every task goes through, kept inline.

#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/guard.hpp>

namespace weft::detail {

WEFT_HOT bool family::launch(worker* self, task_block& task, bool local) noexcept {
  enum outcome { refused, admitted, queued };
  const outcome result =
      guard::run(lock_, self, true, [this, self, &task, local](guard& held) WEFT_HOT_LAMBDA {
        if (cancelled_ || closed_) [[unlikely]] {
          if (closed_) return refused;
          task.cancelled.store(true, std::memory_order_relaxed);
        }
        found_with(task);
        if (!local || !held.biased()) [[unlikely]]
          return admitted;
        enqueue(*self, task);
        return queued;
      });
  if (result == admitted) [[unlikely]]
    submit_task(self, task);
  return result != refused;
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
    closed_ = true;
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

}  // namespace weft::detail
