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
        own_(lock_of(self)),
        may_bias_(may_bias),
        biased_(acquire(lock, own_, may_bias)) {}
  static constexpr bool unbiased = false;

  WEFT_HOT ~guard() {
    if (biased_) [[likely]] {
      own_->leave();
    } else if (may_bias_) {
      lock_.unlock_and_adapt(own_);
    } else {
      lock_.unlock();
    }
    if (!held_back_.empty()) [[unlikely]]
      wake_all(self_, std::move(held_back_));
  }

  /// Calls `action(guard&)` under the lock. It is for hot paths: the biased case is compiled
  /// inline with nothing of the other, which keeps calls and spilled registers out of it.
  template <class Action>
  WEFT_HOT static auto run(adaptive_lock& lock, worker* self, bool may_bias, Action action) {
    if (may_bias && self != nullptr) [[likely]] {
      worker_lock& own = self->lock;
      if (own.try_enter()) [[likely]] {
        if (lock.is_biased_to(self->lock_id)) [[likely]] {
          guard held(lock, *self, own);
          return action(held);
        }
        own.leave();
      }
    }
    return run_slowly(lock, self, may_bias, action);
  }

  /// True if the caller is inside its own worker's lock.
  WEFT_HOT bool biased() const noexcept { return biased_; }

  /// Whether the data has probably just come from another core.
  WEFT_HOT bool changed_hands() const noexcept {
    return !biased_ && may_bias_ && lock_.changed_hands(own_);
  }

  /// The calling thread's worker, or null.
  WEFT_HOT worker* self() const noexcept { return self_; }

  /// `waiter` must be in no list, and must not be touched again.
  WEFT_HOT void wake(wait& waiter) noexcept {
    if (!biased_ || self_->traced || !wake_here(*self_, waiter)) [[unlikely]]
      held_back_.push_back(waiter);
  }

 private:
  WEFT_HOT guard(adaptive_lock& lock, worker& self, worker_lock& entered) noexcept
      : lock_(lock), self_(&self), own_(&entered), may_bias_(true), biased_(true) {}

  /// True if it is biased.
  [[gnu::noinline]] static bool acquire(adaptive_lock& lock, worker_lock* own,
                                        bool may_bias) noexcept {
    if (may_bias && own != nullptr && lock.try_lock_biased(*own)) return true;
    lock.lock_unbiased(own);
    return false;
  }

  template <class Action>
  [[gnu::noinline]] static auto run_slowly(adaptive_lock& lock, worker* self, bool may_bias,
                                           Action action) {
    guard held(lock, self, may_bias);
    return action(held);
  }

  adaptive_lock& lock_;
  worker* self_;
  worker_lock* own_;
  bool may_bias_;
  bool biased_;
  list<wait> held_back_;
};

}  // namespace weft::detail
