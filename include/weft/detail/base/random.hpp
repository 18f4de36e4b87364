#pragma once

#include <cstdint>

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

}  // namespace weft::detail
