#pragma once

// Unlocking frees the mutex and wakes one waiter to try again, so a running task can take it in
// between and keep its cache lines and its time slice. A waiter that loses keeps the first place,
// and once it has run out of patience the mutex is handed to it without ever being free.
//
// While the mutex is free and has waiters, one of them is on its way to try. So that one must
// either lock it, find it locked, or wake the next.
//
// Rejected: always handing over. Once one task has had to wait, every lock costs a suspension.

#include <cstdint>
#include <optional>
#include <weft/detail/os/clock.hpp>
#include <weft/sync/lock_guard.hpp>
#include <weft/sync/waitable.hpp>

namespace weft {

namespace detail {

struct mutex_state : waitable {
  /// How long a waiter can be overtaken: long enough to make hand-overs rare, as in Go.
  static constexpr nanoseconds patience = millisecond;
  /// And how often it is woken in vain, which also bounds its wait where time stands still.
  static constexpr std::uint8_t most_losses = 64;

  WEFT_HOT void unlock() noexcept {
    guard held = hold();
    locked = false;
    holder = nullptr;
    if (!waiters.empty() && !contender_woken) [[unlikely]]
      pass_turn(held);
  }

  /// Under the lock, while the mutex is free.
  void pass_turn(guard& held) noexcept;

  bool locked = false;
  bool contender_woken = false;
  published<const task_block*> holder;  // Who locked it, for reports. It may have ended.
};

using mutex_guard = lock_guard<mutex_state, &mutex_state::unlock>;

class lock_operation final : public waitable_operation<lock_operation, mutex_state> {
 public:
  static constexpr const char* action = "lock mutex";

  /// With `insists`, it stays in line even if its task is cancelled.
  WEFT_HOT explicit lock_operation(mutex_state& state, bool insists = false) noexcept
      : waitable_operation(state), insists_(insists) {}

  WEFT_HOT bool is_ready() const noexcept { return !state_->locked; }

  WEFT_HOT bool complete(guard& /*held*/) noexcept {
    if (state_->locked) return false;
    state_->locked = true;
    state_->holder = task;
    return true;
  }

  WEFT_HOT bool start(worker& self) noexcept {
    guard held(lock(), &self);
    if (complete(held)) [[likely]]
      return true;
    join_line();
    return false;
  }

  WEFT_INLINE bool retry(worker& self) noexcept override;
  const task_block* awaited_task() const noexcept override { return state_->holder; }
  WEFT_HOT mutex_guard value() const noexcept { return mutex_guard(*state_); }

 private:
  friend mutex_state;

  void join_line() noexcept;

  nanoseconds patient_until_ = 0;  // An arm of a select has no patience: it cannot try again.
  std::uint8_t losses_ = 0;
  bool insists_;
  bool handed_over_ = false;
};

}  // namespace detail

/// A lock that may be held across awaits. It is not recursive. A running task can overtake the
/// waiters, but only for about a millisecond. It must outlive its waits and its guard.
class mutex {
 public:
  /// Unlocks when it dies, or at `unlock()`. Move-only.
  using guard = detail::mutex_guard;

  /// Waits for the lock and gives a `guard`. A `select` arm. When cancelled, it is not held.
  [[nodiscard("await it")]] WEFT_HOT detail::lock_operation lock() noexcept {
    return detail::lock_operation(state_);
  }

  /// The same if it is free, and otherwise nothing. Any thread.
  [[nodiscard]] std::optional<guard> try_lock() noexcept { return detail::try_at_once(lock()); }

 private:
  detail::mutex_state state_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/sync/mutex.ipp>
#endif
