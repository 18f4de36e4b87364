#pragma once

#include <weft/detail/base/list.hpp>
#include <weft/detail/sched/adaptive_lock.hpp>
#include <weft/detail/sched/wake.hpp>

namespace weft::detail {

/// Holds an adaptive lock, and wakes waiters on its behalf. No user code may run under it, unless
/// the lock is only ever taken `unbiased`.
///
/// A woken task may destroy what it waited on. So a wake takes effect only after the last touch
/// of the lock: either it is held back, or the task is queued where nobody can take it yet.
class guard : immovable {
 public:
  /// `self` is the calling thread's worker, or null. With `may_bias` false the spin lock is taken,
  /// and the holder may `visit` workers.
  WEFT_HOT guard(adaptive_lock& lock, worker* self, bool may_bias = true) noexcept
      : lock_(lock),
        self_(self),
        may_bias_(may_bias),
        biased_(may_bias && self != nullptr && lock.try_lock_biased(self->lock)) {
    if (!biased_) [[unlikely]]
      lock.lock_unbiased(lock_of(self));
  }
  static constexpr bool unbiased = false;

  WEFT_HOT ~guard() {
    if (biased_) [[likely]] {
      self_->lock.leave();
    } else if (may_bias_) {
      lock_.unlock_and_adapt(lock_of(self_));
    } else {
      lock_.unlock();
    }
    if (!held_back_.empty()) [[unlikely]]
      wake_all(self_, std::move(held_back_));
  }

  /// True if the caller is inside its own worker's lock.
  WEFT_HOT bool biased() const noexcept { return biased_; }

  /// `waiter` must be in no list, and must not be touched again.
  WEFT_HOT void wake(wait& waiter) noexcept {
    if (!biased_ || !wake_here(*self_, waiter)) [[unlikely]]
      held_back_.push_back(waiter);
  }

 private:
  adaptive_lock& lock_;
  worker* self_;
  bool may_bias_;
  bool biased_;
  list<wait> held_back_;
};

}  // namespace weft::detail
