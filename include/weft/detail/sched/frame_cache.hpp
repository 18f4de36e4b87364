#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <weft/detail/base/config.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// Capped free lists for frames and task blocks, used by one thread. Every piece comes from
/// `operator new` by itself, so any thread can free it, even after the first has gone.
class frame_cache : immovable {
 public:
  frame_cache() = default;
  ~frame_cache() {
    for (bin& each : bins_)
      while (each.first != nullptr) ::operator delete(each.pop());
  }

  /// `cache` may be null, here and in `deallocate`.
  WEFT_HOT static void* allocate(frame_cache* cache, std::size_t size) {
    if (!is_cached(size)) return ::operator new(size);
    const std::size_t index = index_of(size);
    if (cache == nullptr || cache->bins_[index].first == nullptr) [[unlikely]]
      return ::operator new(size_of(index));
    return cache->bins_[index].pop();
  }

  WEFT_HOT static void deallocate(frame_cache* cache, void* memory, std::size_t size) noexcept {
    if (is_cached(size) && cache != nullptr) [[likely]] {
      const std::size_t index = index_of(size);
      if (cache->bins_[index].push(memory, tuning::cached_bytes_per_size / size_of(index)))
          [[likely]]
        return;
    }
    ::operator delete(memory);
  }

 private:
  struct piece {
    piece* next;
    std::size_t depth;  // Here, and not in the bin, so that taking a piece is a single store.
  };

  struct bin {
    piece* first = nullptr;

    WEFT_HOT bool push(void* memory, std::size_t limit) noexcept {
      const std::size_t depth = first != nullptr ? first->depth : 0;
      if (depth >= limit) [[unlikely]]
        return false;
      first = ::new (memory) piece{first, depth + 1};
      return true;
    }
    WEFT_HOT void* pop() noexcept { return std::exchange(first, first->next); }
  };

  // Small sizes are 8 more than a multiple of 16, which glibc's allocator fits without waste.
  // Above them there are eight sizes to each doubling.
  static constexpr std::size_t small_bins = 65;
  static constexpr std::size_t largest_small = 1024;
  static constexpr std::size_t doublings = 7;

  /// AddressSanitizer must see each frame die.
  WEFT_HOT static constexpr bool is_cached(std::size_t size) noexcept {
    return !address_sanitizer && size <= largest_small << doublings;
  }

  WEFT_HOT static constexpr std::size_t index_of(std::size_t size) noexcept {
    if (size <= largest_small) return (std::max(size, sizeof(piece)) + 7) / 16;
    const auto doubling =
        static_cast<std::size_t>(63 - std::countl_zero((size - 1) / largest_small));
    return small_bins + doubling * 8 + ((size - 1) >> (doubling + 7)) - 8;
  }

  WEFT_HOT static constexpr std::size_t size_of(std::size_t index) noexcept {
    if (index < small_bins) return index * 16 + 8;
    return ((index - small_bins) % 8 + 9) << ((index - small_bins) / 8 + 7);
  }

  std::array<bin, small_bins + doublings * 8> bins_;
};

}  // namespace weft::detail
