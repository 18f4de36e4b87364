#pragma once

#include <weft/core/selection.hpp>
#include <weft/detail/base/format.hpp>

namespace weft::detail {

WEFT_INLINE bool selection::wait_for_any(worker& self) {
  do {
    task->claimed.store(false, std::memory_order_relaxed);  // Each arm's lock publishes it.
    for (; enlisted_ < arms_.size(); ++enlisted_) {
      selectable& arm = *arms_[enlisted_];
      arm.hold = standing::shared;
      arm.on_wake = resumption::retry;
      if (!arm.enlist(self)) break;
      const timer* due = arm.alarm();
      if (due != nullptr && (timed_ == nullptr || due->deadline < timed_->alarm()->deadline))
        timed_ = &arm;
    }
    if (enlisted_ == arms_.size() || !task->try_claim() || !delist_all(self)) return false;
  } while (!try_each(self));
  return true;
}

WEFT_INLINE bool selection::delist_all(worker& self) noexcept {
  for (; enlisted_ > 0; --enlisted_) {
    selectable& arm = *arms_[enlisted_ - 1];
    const selectable::removal removal = arm.delist(self);
    if (removal == selectable::removal::pending) return false;
    if (removal == selectable::removal::won) winner_ = &arm;
  }
  return true;
}

WEFT_INLINE bool selection::conclude(worker& self) {
  if (selectable* won = std::exchange(winner_, nullptr); won != nullptr && won->confirm(self)) {
    winner_ = won;
    return true;
  }
  if (!interrupted_) return try_each(self) || wait_for_any(self);
  if (timed_ != nullptr && timed_->alarm()->fired && timed_->try_now(self)) winner_ = timed_;
  return true;
}

WEFT_INLINE bool selection::retry(worker& self) noexcept {
  try {
    return delist_all(self) && conclude(self);
  } catch (...) {
    error_ = std::current_exception();
    return true;
  }
}

WEFT_INLINE bool selection::withdraw(worker& self) noexcept {
  if (!task->try_claim()) return false;
  interrupted_ = true;
  return retry(self);
}

WEFT_COLD WEFT_INLINE std::string selection::describe() const {
  if (winner_ != nullptr) return winner_->describe();
  constexpr std::size_t shown = 8;
  if (arms_.size() > shown) return format("select over {} arms", {arms_.size()});
  std::string text;
  for (const selectable* arm : arms_) text += (text.empty() ? "" : "; ") + arm->describe();
  return "select (" + text + ")";
}

}  // namespace weft::detail
