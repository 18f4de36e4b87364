#pragma once

#include <utility>
#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/guard.hpp>
#include <weft/detail/sched/pool.hpp>

namespace weft::detail {

[[gnu::noinline]] WEFT_INLINE bool family::launch(worker* self, task_block& task) noexcept {
  {
    const guard held(lock_, self);
    if (closed_) return false;
    if (cancelled_) task.cancelled.store(true, std::memory_order_relaxed);
    found_with(task);
  }
  submit_task(self, task);
  return true;
}

WEFT_INLINE bool family::leave_later(worker& self, task_block& task) noexcept {
  // The tasks of a chatty worker come in quick succession as it is, and so do those from a thread.
  if (self.chatty || this == &self.home.guests) return false;
  // Nobody could rescue it from behind a hog.
  if (!task.mobile || !self.home.groups[task.group].allowed.empty()) return false;
  if (self.queue.length() == 0 || lock_.is_biased_to(self.lock_id)) return false;
  const own_hold hold(self.lock);
  const task_block* next = self.queue.front();
  if (next == nullptr || next->parent != this) return false;
  self.current = nullptr;
  task.resume = resumption::leave;
  enqueue(self, task);
  return true;
}

WEFT_INLINE void family::cancel_members(worker* self) noexcept {
  if (std::exchange(cancelled_, true)) return;
  canceller each(self);
  for (task_block& member : members_) each.cancel(member);
}

WEFT_INLINE void family::cancel(worker* self) noexcept {
  const guard held(lock_, self, guard::unbiased);
  cancel_members(self);
}

WEFT_INLINE bool family::is_cancelled(worker& self) noexcept {
  const guard held(lock_, &self);
  return cancelled_;
}

WEFT_INLINE std::exception_ptr family::fail(worker& self, std::exception_ptr error,
                                            bool consequence) noexcept {
  {
    const guard held(lock_, &self, guard::unbiased);
    cancel_members(&self);
    if (!error_ || (error_is_consequence_ && !consequence)) {
      std::swap(error_, error);
      std::swap(error_is_consequence_, consequence);
    }
    // One failure may arrive twice, when a member rethrows it from a sibling's handle.
    if (error == error_) consequence = true;
  }
  return consequence ? nullptr : error;
}

WEFT_INLINE bool family::close(wait& guardian) noexcept {
  worker* self = current_worker();
  const guard held(lock_, self, guard::unbiased);
  closed_ = true;
  cancel_members(self);
  if (!members_.empty()) guardian_ = &guardian;
  return !members_.empty();
}

}  // namespace weft::detail
