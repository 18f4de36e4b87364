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
  WEFT_HOT int left() const noexcept { return static_cast<int>(word_); }
  WEFT_HOT void set(int awaits) noexcept { word_ += widened(awaits) - widened(left()); }
  WEFT_HOT void refill() noexcept {
    if (left() != tuning::budget) set(tuning::budget);  // A turn has few stores to spare.
  }

  /// False if none is left.
  WEFT_HOT bool spend(bool is_talk) noexcept {
    word_ += (is_talk ? one_talk : 0) - 1;
    return left() > 0;
  }

  std::uint32_t talk() const noexcept {
    return static_cast<std::uint32_t>((word_ - widened(left())) / one_talk);
  }
  WEFT_HOT void add_talk(std::uint32_t count = 1) noexcept { word_ += count * one_talk; }
  void forget_talk() noexcept { word_ = widened(left()); }

 private:
  static constexpr std::uint64_t one_talk = std::uint64_t{1} << 32;

  WEFT_HOT static std::uint64_t widened(int awaits) noexcept {
    return static_cast<std::uint64_t>(std::int64_t{awaits});
  }

  std::uint64_t word_ = tuning::budget;  // `talk() * one_talk + left()`, which may be negative.
};

}  // namespace weft::detail
