#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>
#include <weft/detail/sched/worker_lock.hpp>

namespace weft::detail {

/// Gives out worker locks and finds them by number. A channel can outlive the executor that it is
/// biased to, so a lock is never freed: a retired one is fenced, has no owner, and is used again.
class lock_registry {
 public:
  struct retire {
    void operator()(worker_lock* lock) const noexcept;
  };
  using lease = std::unique_ptr<worker_lock, retire>;

  static lease take(bool may_unfence);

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

#ifndef WEFT_COMPILED
#include <weft/detail/sched/lock_registry.ipp>
#endif
