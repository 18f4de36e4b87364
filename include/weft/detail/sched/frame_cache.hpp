#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>
#include <weft/detail/base/config.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// Capped stacks of free memory for frames and task blocks, used by one thread. Every piece comes
/// from `operator new` by itself, so any thread can free it, even after the first has gone.
class frame_cache : immovable {
 public:
  frame_cache() = default;
  ~frame_cache() {
    for (bin& each : bins_) {
      while (!each.empty()) ::operator delete(*--each.top);
      std::free(each.bottom);
    }
  }

  /// `cache` may be null, here and in `deallocate`.
  WEFT_HOT static void* allocate(frame_cache* cache, std::size_t size) {
    if (!is_cached(size)) return ::operator new(size);
    const std::size_t index = index_of(size);
    if (cache == nullptr || cache->bins_[index].empty()) [[unlikely]]
      return ::operator new(size_of(index));
    return *--cache->bins_[index].top;
  }

  WEFT_HOT static void deallocate(frame_cache* cache, void* memory, std::size_t size) noexcept {
    if (!is_cached(size) || cache == nullptr) [[unlikely]]
      return ::operator delete(memory);
    if (!cache->has_room(size)) [[unlikely]]
      return cache->widen_for(memory, index_of(size));
    cache->keep(memory, size);
  }

  /// Whether `keep` may take the place of `deallocate`, for a caller that must not wait.
  WEFT_HOT bool has_room(std::size_t size) const noexcept {
    return is_cached(size) && bins_[index_of(size)].top != bins_[index_of(size)].end;
  }
  WEFT_HOT void keep(void* memory, std::size_t size) noexcept {
    *bins_[index_of(size)].top++ = memory;
  }

 private:
  /// A stack. A list through the pieces would cost a store more, and a cache miss for each.
  struct bin {
    WEFT_HOT bool empty() const noexcept { return top == bottom; }

    void** top = nullptr;
    void** bottom = nullptr;
    void** end = nullptr;
  };

  /// Keeps `memory` in a bin that is full, if that may still grow; otherwise frees it.
  [[gnu::noinline]] void widen_for(void* memory, std::size_t index) noexcept {
    bin& full = bins_[index];
    const auto count = static_cast<std::size_t>(full.top - full.bottom);
    const std::size_t room =
        std::min(count * 4 + 64, tuning::cached_bytes_per_size / size_of(index));
    void* array = room > count ? std::realloc(full.bottom, room * sizeof memory) : nullptr;
    if (array == nullptr) return ::operator delete(memory);
    auto** wider = static_cast<void**>(array);
    wider[count] = memory;
    full = {wider + count + 1, wider, wider + room};
  }

  // Small sizes are 8 more than a multiple of 16, which glibc's allocator fits without waste.
  // Above them there are eight sizes to each doubling.
  static constexpr std::size_t small_bins = 65;
  static constexpr std::size_t largest_small = 1024;
  static constexpr std::size_t doublings = 7;
  // A stolen frame ends up in the thief's cache, and must then share no cache line with its
  // neighbours in memory. For the smallest frames that would cost too much of it.
  static constexpr std::size_t largest_unpadded = 256;
  static constexpr std::size_t padding = cache_line - 16;

  /// AddressSanitizer must see each frame die.
  WEFT_HOT static constexpr bool is_cached(std::size_t size) noexcept {
    return !address_sanitizer && size + padding <= largest_small << doublings;
  }

  WEFT_HOT static constexpr std::size_t index_of(std::size_t size) noexcept {
    if (size > largest_unpadded) size += padding;
    if (size <= largest_small) return (std::max<std::size_t>(size, 16) + 7) / 16;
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
