#pragma once

// Virtual time. It jumps when nothing is ready and otherwise stands still, so a sleep lasts exactly
// as long as it was asked to. A program that stays busy would then never see a timer fire, so after
// many turns and clock reads without a jump each further one costs time, and ever more of it.

#include <algorithm>
#include <cstdint>
#include <weft/detail/os/clock.hpp>

namespace weft::detail {

/// The calling thread's clock for as long as it lives.
class WEFT_PROCESS_WIDE sim_clock : immovable {
 public:
  sim_clock() noexcept {
    current_ = this;
    virtual_time = &time_;
    on_virtual_read = []() noexcept { current_->creep(); };
  }
  ~sim_clock() {
    virtual_time = nullptr;
    on_virtual_read = nullptr;
    current_ = nullptr;
  }

  nanoseconds time() const noexcept { return time_; }

  void jump_to(nanoseconds moment) noexcept {
    time_ = std::max(time_, moment);
    steps_ = 0;
  }

  /// Counts one step of work.
  void creep() noexcept {
    if (++steps_ > free_steps)
      time_ += first_cost << std::min(steps_ / steps_per_doubling, most_doublings);
  }

 private:
  /// More than most bursts of work between two waits take.
  static constexpr std::uint64_t free_steps = 10'000;
  /// A million steps fit into a second, and yet an hour's timeout ends a loop within six million.
  static constexpr nanoseconds first_cost = 200;
  static constexpr std::uint64_t steps_per_doubling = 250'000;
  static constexpr std::uint64_t most_doublings = 14;

  static inline thread_local sim_clock* current_ = nullptr;

  nanoseconds time_ = 86'400 * second;
  std::uint64_t steps_ = 0;
};

}  // namespace weft::detail
