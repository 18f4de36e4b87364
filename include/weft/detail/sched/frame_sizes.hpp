#pragma once

// The sizes of the pieces of memory that are cached. Each size has a bin.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <weft/detail/base/config.hpp>

namespace weft::detail::frame_sizes {

// Small sizes are 8 more than a multiple of 16, which glibc's allocator fits without waste.
// Above them there are eight sizes to each doubling.
inline constexpr std::size_t small_bins = 65;
inline constexpr std::size_t largest_small = 1024;
inline constexpr std::size_t doublings = 14;
inline constexpr std::size_t bins = small_bins + doublings * 8;
// A stolen frame ends up in the thief's cache, and must then share no cache line with its
// neighbours in memory. For the smallest frames that would cost too much of it.
inline constexpr std::size_t largest_unpadded = 256;
inline constexpr std::size_t padding = cache_line - 16;

/// AddressSanitizer must see each frame die.
WEFT_HOT constexpr bool is_cached(std::size_t size) noexcept {
  return !address_sanitizer && size + padding <= largest_small << doublings;
}

WEFT_HOT constexpr std::size_t index_of(std::size_t size) noexcept {
  if (size > largest_unpadded) size += padding;
  if (size <= largest_small) return (std::max<std::size_t>(size, 16) + 7) / 16;
  const auto doubling = static_cast<std::size_t>(63 - std::countl_zero((size - 1) / largest_small));
  return small_bins + doubling * 8 + ((size - 1) >> (doubling + 7)) - 8;
}

WEFT_HOT constexpr std::size_t size_of(std::size_t index) noexcept {
  if (index < small_bins) return index * 16 + 8;
  return ((index - small_bins) % 8 + 9) << ((index - small_bins) / 8 + 7);
}

}  // namespace weft::detail::frame_sizes
