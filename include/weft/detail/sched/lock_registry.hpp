#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>
#include <weft/detail/sched/worker_lock.hpp>

namespace weft::detail {

/// Gives out worker locks and finds them by number. A channel can outlive the executor that it is
/// biased to, so a lock is never freed: a retired one is fenced, has no owner, and is used again.
class lock_registry {
 public:
  struct retire {
    void operator()(worker_lock* lock) const noexcept {
      lock->fence();
      const std::lock_guard guard(instance().mutex_);
      instance().retired_.push_back(lock);
    }
  };
  using lease = std::unique_ptr<worker_lock, retire>;

  static lease take(bool may_unfence) {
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

  static worker_lock& find(std::uint16_t id) noexcept { return *instance().locks_[id]; }

 private:
  static constexpr std::size_t capacity = 16384;

  WEFT_PROCESS_WIDE static lock_registry& instance() {
    static auto* const registry = new lock_registry;
    return *registry;
  }

  std::mutex mutex_;
  std::vector<worker_lock*> retired_;
  std::uint16_t count_ = 0;
  std::array<worker_lock*, capacity> locks_;  // Number 0 means "no lock".
};

}  // namespace weft::detail
