#pragma once

#include <bit>
#include <stdexcept>
#include <weft/detail/sched/lock_registry.hpp>

namespace weft::detail {

WEFT_COLD WEFT_INLINE void lock_registry::retire::operator()(worker_lock* lock) const noexcept {
  lock->fence();
  const std::lock_guard guard(instance().mutex_);
  instance().retired_.push_back(lock);
}

WEFT_COLD WEFT_INLINE lock_registry::lease lock_registry::take(bool may_unfence) {
  lock_registry& self = instance();
  const std::lock_guard guard(self.mutex_);
  if (self.retired_.empty()) {
    if (self.count_ == capacity - 1) throw std::length_error("weft: too many workers");
    self.retired_.reserve(std::size_t{2} << std::bit_width(self.count_));  // For `retire`.
    const auto id = static_cast<std::uint16_t>(self.count_ + 1);
    self.locks_[id] = new worker_lock(id, may_unfence);
    self.count_ = id;
    return lease(self.locks_[id]);
  }
  lease lock(self.retired_.back());
  self.retired_.pop_back();
  lock->reuse(may_unfence);
  return lock;
}

}  // namespace weft::detail
