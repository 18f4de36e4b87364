#pragma once

#include <weft/detail/sched/diversion.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/wake.hpp>

namespace weft::detail {

[[gnu::noinline]] WEFT_INLINE void disarm(worker& host, task_block& task) noexcept {
  timer* alarm = task.waiting->alarm();
  if (alarm == host.reprieved) {
    host.reprieved = nullptr;
  } else {
    host.timers.remove(*alarm);
  }
}

/// The message may end the pool's last task, so a stranger keeps the pool alive until it is done.
template <class Message>
void post(worker* self, worker& target, mailbox<Message>& box, Message& message) noexcept {
  pool& home = target.home;
  const bool stranger = self == nullptr || &self->home != &home;
  if (stranger) home.visitors.fetch_add(1, std::memory_order_relaxed);
  box.push(message, message);
  alert(target);
  if (stranger) home.visitors.fetch_sub(1, std::memory_order_release);
}

WEFT_INLINE void post_wake(worker* self, wait& waiter) noexcept {
  worker& target = *waiter.task->owner.load(std::memory_order_acquire);
  waiter.waker = self != nullptr && &self->home == &target.home ? self : nullptr;
  post(self, target, target.wakes, waiter);
}

WEFT_INLINE void post_task(worker* self, task_block& task) noexcept {
  worker& target = task.host();
  post(self, target, target.arrivals, task);
}

[[gnu::noinline]] WEFT_INLINE void submit_task(worker* self, task_block& task) noexcept {
  if (&task.host() != self) return post_task(self, task);
  const own_hold hold(self->lock);
  enqueue(*self, task);
}

WEFT_INLINE void wake(worker* self, wait& waiter) noexcept {
  if (waiter.task == nullptr) {
    waiter.notify_thread();
    return;
  }
  if (self != nullptr && self->traced) self->home.observed_by->waking(*self, *waiter.task);
  if (waiter.task->owner.load(std::memory_order_relaxed) == self) {
    const own_hold hold(self->lock);
    if (wake_here(*self, waiter)) return;
  }
  if (self != nullptr) ++self->wakes_sent;
  post_wake(self, waiter);
}

[[gnu::noinline]] WEFT_INLINE void wake_all(worker* self, list<wait> waiters) noexcept {
  while (wait* waiter = waiters.pop_front()) wake(self, *waiter);
}

WEFT_INLINE void canceller::cancel(task_block& task) noexcept {
  // The flag is set before the owner's lock is taken, and read under it before each park.
  task.cancelled.store(true, std::memory_order_relaxed);
  for (;;) {
    worker* owner = task.owner.load(std::memory_order_acquire);
    if (owner == host_) break;
    let_go();
    host_ = owner;
    visit_.construct(*owner, self_);
  }
  diversion* diverted = self_ != nullptr ? self_->diverted : nullptr;
  if (diverted == nullptr || !diverted->take_cancelled(*host_, task)) interrupt(*host_, task);
}

}  // namespace weft::detail
