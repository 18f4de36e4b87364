#pragma once

#include <cstdint>
#include <weft/detail/base/config.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// Two counts that nearly every await changes, in one word so that one addition does both: the
/// awaits that the running task may still complete at once, and the worker's talk, which is its
/// operations and spawned tasks' ends since its chattiness was last judged.
class await_budget {
 public:
  WEFT_HOT int left() const noexcept { return static_cast<int>(word_ >> 32); }
  WEFT_HOT void set(int awaits) noexcept { word_ = awaits * one_await + talk(); }
  WEFT_HOT void refill() noexcept {
    if (left() != tuning::budget) set(tuning::budget);  // A turn has few stores to spare.
  }

  /// False if none is left.
  WEFT_HOT bool spend(bool is_talk) noexcept {
    word_ -= one_await - (is_talk ? 1 : 0);
    return left() > 0;
  }

  /// A lone worker never forgets its talk, which then now and again carries into one await more.
  WEFT_HOT std::uint32_t talk() const noexcept { return static_cast<std::uint32_t>(word_); }
  WEFT_HOT void add_talk(std::uint32_t count = 1) noexcept { word_ += count; }
  void forget_talk() noexcept { word_ -= talk(); }

 private:
  static constexpr std::int64_t one_await = std::int64_t{1} << 32;

  std::int64_t word_ = tuning::budget * one_await;
};

}  // namespace weft::detail
