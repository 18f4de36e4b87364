#pragma once

#include <weft/sync/condition_variable.hpp>

namespace weft::detail {

WEFT_INLINE bool condition_wait::start(worker& self) noexcept {
  on_wake = resumption::retry;
  {
    const guard held(signal_->lock, &self);
    signal_->waiters.add(*this);
  }
  mutex_->unlock();  // Only now, or a notification could come in between.
  return false;
}

WEFT_INLINE bool condition_wait::withdraw(worker& self) noexcept {
  if (relocking_) return false;
  {
    const guard held(signal_->lock, &self);
    interrupted_ = signal_->waiters.withdraw(*this);
  }
  return interrupted_ && relock(self);
}

WEFT_INLINE bool condition_wait::retry(worker& self) noexcept {
  return relocking_ ? relock_.retry(self) && check(self) : relock(self);
}

WEFT_INLINE bool condition_wait::relock(worker& self) noexcept {
  relocking_ = true;
  relock_.task = task;
  return relock_.start(self) && check(self);
}

WEFT_INLINE bool condition_wait::check(worker& self) noexcept {
  relocking_ = false;
  try {
    satisfied_ = is_satisfied();
  } catch (...) {
    error_ = std::current_exception();
    return true;
  }
  return satisfied_ || interrupted_ || start(self);
}

WEFT_INLINE std::string condition_wait::describe() const {
  return relocking_ ? relock_.describe() : signal_->describe("wait on condition_variable");
}

}  // namespace weft::detail
