#pragma once

// A condition wait has two stages: in the variable's line, and then in the mutex's. A cancel or a
// timer can only end the first, so the caller's guard is always true to its word.

#include <concepts>
#include <cstdint>
#include <exception>
#include <string>
#include <type_traits>
#include <utility>
#include <weft/core/move.hpp>
#include <weft/sync/mutex.hpp>

namespace weft {

namespace detail {

class condition_wait : public operation {
 public:
  condition_wait(waitable& signal, mutex_state& held) noexcept
      : signal_(&signal), mutex_(&held), relock_(held, /*insists=*/true) {}

  bool start(worker& self) noexcept;
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  WEFT_INLINE std::string describe() const override;
  const task_block* awaited_task() const noexcept override {
    return relocking_ ? relock_.awaited_task() : nullptr;
  }

  std::int16_t outcome() const noexcept { return satisfied_ || error_ ? 0 : aborted; }
  void value() const {
    if (error_) std::rethrow_exception(error_);
  }

 protected:
  /// Called while the mutex is held again.
  virtual bool is_satisfied() { return !interrupted_; }

  /// These two give true if the wait is over.
  bool check(worker& self) noexcept;

 private:
  bool relock(worker& self) noexcept;

  waitable* signal_;
  mutex_state* mutex_;
  lock_operation relock_;
  std::exception_ptr error_;
  bool relocking_ = false;
  bool interrupted_ = false;
  bool satisfied_ = false;
};

template <class Predicate>
class predicate_wait final : public condition_wait {
 public:
  template <class Given>
  predicate_wait(waitable& signal, mutex_state& held, Given&& predicate)
      : condition_wait(signal, held), predicate_(std::forward<Given>(predicate)) {}

  bool start(worker& self) noexcept { return check(self); }

 private:
  bool is_satisfied() override { return static_cast<bool>(predicate_()); }

  Predicate predicate_;
};

}  // namespace detail

/// Lets a task that holds a `mutex` wait for a change. There are no spurious wakes. It must outlive
/// its waits.
class condition_variable {
 public:
  /// Unlocks, waits for a notification, and locks again. Throws `std::logic_error` if `held` holds
  /// nothing. When it is cancelled or times out it has used up no notification, and it still waits
  /// for the mutex before it fails.
  [[nodiscard("await it")]] detail::condition_wait wait(mutex::guard& held) {
    return {state_, held.state()};
  }

  /// The same, until `predicate()` is true. That is called with the mutex held: first before any
  /// waiting, and last after a cancel or a timeout, which it beats. Its exception is rethrown.
  template <class Predicate>
  [[nodiscard("await it")]] auto wait(mutex::guard& held, Predicate&& predicate) {
    detail::refuse_unsafe_temporaries<Predicate>();
    using plain = detail::unwrapped_t<Predicate>;
    static_assert(std::invocable<plain&>, "weft: a predicate is called without arguments");
    return detail::predicate_wait<plain>(state_, held.state(),
                                         detail::unwrap(std::forward<Predicate>(predicate)));
  }

  /// Wakes the task that has waited longest, if there is one. Any thread.
  void notify_one() noexcept {
    detail::guard held = state_.hold();
    if (detail::wait* first = state_.waiters.take()) held.wake(*first);
  }

  /// Wakes every task that waits. Any thread.
  void notify_all() noexcept {
    detail::guard held = state_.hold();
    state_.waiters.wake_all(held);
  }

 private:
  detail::waitable state_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/sync/condition_variable.ipp>
#endif
