#pragma once

#include <cstdint>
#include <weft/detail/base/list.hpp>
#include <weft/detail/sched/guard.hpp>

namespace weft::detail {

/// The waiters on one thing, first in, first out, under that thing's lock.
class waiter_list {
 public:
  WEFT_HOT bool empty() const noexcept { return waiters_.empty(); }
  wait* front() const noexcept { return waiters_.front(); }

  WEFT_HOT void add(wait& waiter) noexcept {
    if (waiter.hold != wait::standing::shared) waiter.hold = wait::standing::alone;
    waiters_.push_back(waiter);
  }

  /// For a waiter that lost a race after its wake, and keeps its place.
  void add_first(wait& waiter) noexcept {
    waiter.hold = wait::standing::alone;
    waiters_.push_front(waiter);
  }

  /// Removes the first waiter. True if the caller may hand it something and must then wake it;
  /// false if its task is cancelled or another arm of its select has won.
  WEFT_HOT bool take_front(bool even_if_cancelled = false) noexcept {
    wait& waiter = *waiters_.pop_front();
    if (waiter.task->is_cancelled() && !even_if_cancelled) [[unlikely]] {
      waiter.hold = wait::standing::dropped;
      return false;
    }
    return claim(waiter);
  }

  /// The first waiter for which `take_front` is true, or null.
  WEFT_HOT wait* take() noexcept {
    while (wait* waiter = waiters_.front())
      if (take_front()) return waiter;
    return nullptr;
  }

  /// Wakes every waiter, cancelled or not, with `status`. They may be plain threads.
  WEFT_HOT void wake_all(guard& held, std::int16_t status = 0) noexcept {
    while (wait* waiter = waiters_.pop_front()) {
      if (!claim(*waiter)) continue;
      waiter->status = status;
      held.wake(*waiter);
    }
  }

  /// As `wait::withdraw`.
  bool withdraw(wait& waiter) noexcept {
    if (waiter.hold == wait::standing::taken) return false;
    if (waiter.hold != wait::standing::dropped) waiters_.remove(waiter);
    waiter.hold = wait::standing::dropped;
    return true;
  }

  /// Whether a task other than `task` waits here.
  bool has_partner_for(const task_block& task) const noexcept {
    return any_task([&](const task_block& other) { return &other != &task; });
  }

  /// Whether a task waits here that `test` accepts.
  template <class Test>
  bool any_task(Test test) const noexcept {
    for (const wait& waiter : waiters_)
      if (waiter.task != nullptr && test(*waiter.task)) return true;
    return false;
  }

  /// Decides whether a waker that has unregistered `waiter` may complete it.
  WEFT_HOT static bool claim(wait& waiter) noexcept {
    const bool won = waiter.hold != wait::standing::shared || waiter.task->try_claim();
    waiter.hold = won ? wait::standing::taken : wait::standing::dropped;
    return won;
  }

 private:
  list<wait> waiters_;
};

}  // namespace weft::detail
