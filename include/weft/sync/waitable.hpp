#pragma once

// What the locks and signals have in common: one lock, one line of waiters, and a name.

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <weft/core/selectable.hpp>
#include <weft/detail/base/format.hpp>

namespace weft::detail {

/// The base of the state of anything that has one line of waiters.
struct waitable : immovable {
  ~waitable() {
    if (!waiters.empty())
      fatal("a lock, semaphore, event or the like was destroyed while a task waited on it");
  }

  /// Takes the lock. Any thread.
  WEFT_HOT guard hold() noexcept { return {lock, current_worker()}; }

  std::string describe(const char* action) const { return format("{} {}", {action, this}); }

  waiter_list waiters;
  [[no_unique_address]] adaptive_lock lock;
};

/// A wait in the line of a `State`. `Derived` provides `action`, for `describe`, and `is_ready`.
/// Unless it hides `complete`, being ready is all there is to it.
template <class Derived, class State, class Base = selectable>
class waitable_operation : public list_operation<Derived, Base> {
 public:
  WEFT_HOT adaptive_lock& lock() const noexcept { return state_->lock; }
  WEFT_HOT waiter_list& waiters() const noexcept { return state_->waiters; }
  std::string describe() const override { return state_->describe(Derived::action); }

  WEFT_HOT bool complete(guard& /*held*/) noexcept {
    return static_cast<Derived*>(this)->is_ready();
  }
  void value() const noexcept {}

 protected:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): it is used through further bases.
  WEFT_HOT explicit waitable_operation(State& state) noexcept : state_(&state) {}
  waitable_operation(waitable_operation&&) = default;
  // NOLINTEND(bugprone-crtp-constructor-accessibility)
  ~waitable_operation() = default;

  State* state_;
};

/// Passes a count through, unless it was negative before its conversion.
WEFT_HOT std::size_t not_negative(std::size_t count, const char* mistake) {
  if (count > std::numeric_limits<std::size_t>::max() / 2) misuse(mistake);
  return count;
}

/// The `try_` form of an operation: its value, if it needs no waiting. Any thread.
template <class Operation>
WEFT_HOT std::optional<value_of<Operation>> try_at_once(Operation operation) {
  operation.task = current_task();
  if (!operation.try_from(current_worker())) return std::nullopt;
  return operation.value();
}

}  // namespace weft::detail
