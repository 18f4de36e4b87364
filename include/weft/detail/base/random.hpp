#pragma once

#include <cstdint>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// A seeded generator in one word, for scheduling choices. The standard's engines are either large
/// or divide on every draw, and its distributions differ between libraries, which breaks replay.
class random_source {
 public:
  explicit random_source(std::uint64_t seed) noexcept : state_(seed) {}

  /// A number from 0 up to, but not including, `bound`.
  std::uint32_t below(std::uint32_t bound) noexcept {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<std::uint32_t>(((state_ >> 32) * bound) >> 32);
  }

 private:
  std::uint64_t state_;
};

/// Choices that are each uniform, but that a branch predictor can follow: they count up, and after
/// every few they jump to a random place, so that no rhythm of the callers can favour any.
class rota {
 public:
  WEFT_HOT std::uint32_t below(std::uint32_t bound, random_source& random) noexcept {
    word_ += run + 1;  // The low bits count the run, and the others give the choice.
    if (word_ % run == 0) [[unlikely]]
      word_ = random.below(~std::uint32_t{0} / run) * run;
    return word_ / run % bound;
  }

  /// Makes the next choice independent of those before it.
  void jump() noexcept { word_ = run - 1; }

 private:
  static constexpr std::uint32_t run = 16;

  std::uint32_t word_ = run - 1;
};

}  // namespace weft::detail
