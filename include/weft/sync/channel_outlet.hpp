#pragma once

// When a channel's senders and receivers are on different cores, each use of its lock fetches a
// cache line from the other. So a receiver that finds a backlog lends it to the outlet, which has a
// lock and a cache line of its own. Receivers empty the outlet before they turn to the channel
// again, and meanwhile the senders have the channel's line to themselves.
//
// Lent values stay where they are in the buffer, which counts them until it is told how many have
// gone. Taking one wakes nobody, so there is no loan while a sender waits, and the buffer must not
// move during one. The outlet's lock comes after the channel's, and its holder waits for nothing.
//
// Rejected: a lock for each end at all times, which would slow a channel that stays on one core.

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <weft/detail/base/published.hpp>
#include <weft/detail/sched/guard.hpp>

namespace weft::detail {

template <class T>
class channel_outlet : immovable {
 public:
  /// Exact under the channel's lock, and otherwise a hint.
  WEFT_HOT bool has_loan() const noexcept { return first_.get() != nullptr; }

  /// Passes the next lent value to `consume`, if there is one. Any thread that holds no lock.
  template <class Consume>
  [[gnu::noinline]] bool take(worker* self, Consume consume) noexcept {
    const guard held(lock_, self, guard::unbiased);
    if (next_ == end_) return false;
    consume(std::move(*next_));
    std::destroy_at(next_++);
    return true;
  }

  /// Under the channel's lock, while there is no loan.
  void lend(worker* self, std::span<T> oldest) noexcept {
    const guard held(lock_, self, guard::unbiased);
    first_ = next_ = oldest.data();
    end_ = next_ + oldest.size();
  }

  /// Under the channel's lock. Gives how many values have gone since the last call. It ends the
  /// loan, unless some have and `may_go_on`.
  [[gnu::noinline]] std::size_t settle(worker* self, bool may_go_on) noexcept {
    const guard held(lock_, self, guard::unbiased);
    const auto gone = static_cast<std::size_t>(next_ - first_.get());
    if (gone == 0 || !may_go_on || next_ == end_) next_ = end_ = nullptr;
    first_ = next_;
    return gone;
  }

 private:
  adaptive_lock lock_;
  published<T*> first_;  // Written under both locks.
  T* next_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace weft::detail
