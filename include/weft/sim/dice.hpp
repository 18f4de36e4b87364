#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <weft/detail/base/random.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

/// One stream of a simulation's choices. Each part has its own, so that a change in how often one
/// of them draws disturbs the others less.
class sim_dice {
 public:
  enum class stream : std::uint8_t { pool, workers, blocking, network, program };

  sim_dice(std::uint64_t seed, stream which) noexcept
      : source_(mix(mix(seed) + static_cast<std::uint64_t>(which))) {}

  std::uint64_t word() noexcept {
    const std::uint64_t high = source_.below(UINT32_MAX);
    return mix(high << 32 | source_.below(UINT32_MAX));
  }

  /// From 0 up to, but not including, `bound`.
  template <class Number>
  Number below(Number bound) noexcept {
    return static_cast<Number>(word() % static_cast<std::uint64_t>(bound));
  }

  bool one_in(std::uint32_t count) noexcept { return source_.below(count) == 0; }

  bool chance(double probability) noexcept {
    constexpr std::uint32_t steps = 1U << 30;
    return probability > 0 && source_.below(steps) < probability * steps;
  }

  /// From 1 to `most`, or 0 if that is. Every order of magnitude near the top is likely.
  nanoseconds span(nanoseconds most) noexcept {
    if (most <= 0) return 0;
    if (one_in(2)) most = std::max<nanoseconds>(most >> below(8), 1);
    return 1 + below(most);
  }

 private:
  /// SplitMix64's step: neighbouring seeds must give unrelated runs.
  static constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  random_source source_;
};

}  // namespace weft::detail
