#pragma once

#include <weft/io/io_operation.hpp>

namespace weft::detail {

WEFT_INLINE bool io_operation::finish(worker& self) noexcept {
  status = call_.status() != 0 ? call_.status() : verdict();
  call_.leave(&self, status == 0);
  return true;
}

WEFT_INLINE bool io_operation::start(worker& self) noexcept {
  aim();
  const bool gives_way = self.budget.left() <= 0;  // Only as a later step of a `linked_operation`.
  return call_.begin(self, *this, gives_way || call_.expects_nothing_yet(self)) && finish(self);
}

WEFT_INLINE bool io_operation::retry(worker& self) noexcept {
  return call_.resume(self) && finish(self);
}

WEFT_INLINE bool io_operation::withdraw(worker& self) noexcept {
  call_.interrupt(self);
  return false;
}

WEFT_COLD WEFT_INLINE std::string io_operation::describe() const {
  return verb_ + (' ' + call_.target().name());
}

WEFT_INLINE bool io_operation::try_now(worker& self) noexcept {
  aim();
  if (self.budget.left() > 0 && call_.try_directly(self)) return finish(self);
  call_.leave(&self, false);
  return false;
}

WEFT_INLINE bool io_operation::enlist(worker& self) noexcept { return !call_.watch(self, *this); }

WEFT_INLINE selectable::removal io_operation::delist(worker& self) noexcept {
  const removal answer = call_.unwatch(self);
  if (answer != removal::pending) call_.leave(&self, false);
  return answer;
}

WEFT_INLINE close_operation::close_operation(descriptor_state* target) noexcept : target_(target) {
  if (target_ != nullptr) target_->add_reference(current_worker());
}

WEFT_INLINE close_operation::~close_operation() {
  if (target_ != nullptr) target_->abandon();
}

WEFT_INLINE bool close_operation::start(worker& self) noexcept {
  if (target_ == nullptr) return true;
  target_->shut(&self);
  const guard held = target_->hold(&self);
  if (target_->given_back) {
    status = target_->close_status;
    return true;
  }
  target_->closers.add(*this);
  return false;
}

}  // namespace weft::detail
