#pragma once

#include <cstdint>
#include <weft/core/operation.hpp>

namespace weft::detail {

/// An operation that can be an arm of `select`. The select calls these in place of `start`, and
/// takes `status` as the winner's outcome.
struct selectable : operation {
  enum class removal : std::uint8_t {
    lost,     // It is unregistered and had no effect.
    won,      // Its waker claimed the task.
    pending,  // It lost, and will wake the task once it is unregistered. `delist` then follows.
  };

  /// Carries the operation out if that needs no waiting; otherwise it has no effect.
  virtual bool try_now(worker& self) = 0;

  /// Registers, with `hold` already set to `shared`. False, without registering, if it has become
  /// ready. An arm with an `alarm` need not register anywhere.
  virtual bool enlist(worker& self) noexcept = 0;

  /// Follows each successful `enlist`, after the task has been claimed.
  virtual removal delist(worker& self) noexcept = 0;

  /// For an arm that has won: false if it did not happen after all, which restarts the select.
  virtual bool confirm(worker& /*self*/) { return true; }

  selectable() = default;
  selectable(selectable&&) = default;

 protected:
  ~selectable() = default;
};

/// An arm that is also a base, in the form that users get. Clang warns about a container of a class
/// that has virtual functions and is not final.
template <class Arm>
struct final_arm final : Arm {
  using Arm::Arm;
};

/// An operation that waits in a `waiter_list`. `Derived` provides, for use under the lock:
///
///   adaptive_lock& lock();   waiter_list& waiters();
///   bool complete(guard&);   Carries it out, or sets `status`, if that needs no waiting.
///   bool is_ready();         Whether `complete` might succeed.
///
/// and may hide `may_bias`, `complete_unlocked` and `withdrawn`. A waker completes it, then wakes
/// it. `Base` can add what the waker must know of each waiter.
template <class Derived, class Base = selectable>
class list_operation : public Base {
 public:
  static constexpr bool may_bias = true;

  WEFT_HOT bool start(worker& self) {
    return derived().complete_unlocked(&self) ||
           guard::run(derived().lock(), &self, Derived::may_bias,
                      [this](guard& held) WEFT_HOT_LAMBDA {
                        if (derived().complete(held)) return true;
                        derived().waiters().add(*this);
                        return false;
                      });
  }

  bool withdraw(worker& self) noexcept override {
    guard held(derived().lock(), &self, Derived::may_bias);
    if (!derived().waiters().withdraw(*this)) return false;
    derived().withdrawn(held);
    return true;
  }

  /// For the `try_` forms: `self` is null on a plain thread.
  WEFT_HOT bool try_from(worker* self) {
    return derived().complete_unlocked(self) ||
           guard::run(derived().lock(), self, Derived::may_bias,
                      [this](guard& held) WEFT_HOT_LAMBDA { return derived().complete(held); });
  }

  bool try_now(worker& self) override { return try_from(&self); }

  bool enlist(worker& self) noexcept override {
    const guard held(derived().lock(), &self, Derived::may_bias);
    if (derived().is_ready()) return false;
    derived().waiters().add(*this);
    return true;
  }

  selectable::removal delist(worker& self) noexcept override {
    return list_operation::withdraw(self) ? selectable::removal::lost : selectable::removal::won;
  }

  /// Carries it out by some way that needs no lock, if there is one.
  WEFT_HOT bool complete_unlocked(worker* /*self*/) noexcept { return false; }

  /// Lets those behind a waiter that has left go ahead.
  void withdrawn(guard& /*held*/) noexcept {}

 protected:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): it is used through further bases.
  list_operation() = default;
  list_operation(list_operation&&) = default;
  // NOLINTEND(bugprone-crtp-constructor-accessibility)
  ~list_operation() = default;

 private:
  WEFT_HOT Derived& derived() noexcept { return static_cast<Derived&>(*this); }
};

}  // namespace weft::detail
