#pragma once

#include <weft/sync/mutex.hpp>

namespace weft::detail {

WEFT_INLINE void mutex_state::pass_turn(guard& held) noexcept {
  while (auto* first = static_cast<lock_operation*>(waiters.front())) {
    if (!waiters.take_front(first->insists_)) continue;
    if (now() >= first->patient_until_) {
      first->handed_over_ = first->complete(held);
    } else {
      contender_woken = true;
    }
    held.wake(*first);
    return;
  }
}

WEFT_INLINE void lock_operation::join_line() noexcept {
  on_wake = resumption::retry;
  patient_until_ = now() + mutex_state::patience;
  losses_ = 0;
  handed_over_ = false;
  waiters().add(*this);
}

WEFT_INLINE bool lock_operation::retry(worker& self) noexcept {
  if (handed_over_) return true;
  guard held(lock(), &self);
  state_->contender_woken = false;
  if (task->is_cancelled() && !insists_) {
    status = aborted;
    if (is_ready()) state_->pass_turn(held);
    return true;
  }
  if (complete(held)) return true;
  if (++losses_ == mutex_state::most_losses) patient_until_ = 0;
  waiters().add_first(*this);
  return false;
}

}  // namespace weft::detail
