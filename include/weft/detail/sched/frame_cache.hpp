#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <weft/detail/base/config.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// Capped free lists for frames and task blocks, used by one thread. Every piece comes from
/// `operator new` by itself, so any thread can free it, even after the first has gone.
class frame_cache : immovable {
 public:
  frame_cache() noexcept {
    for (std::size_t index = 0; index < bins_.size(); ++index)
      bins_[index].room =
          static_cast<std::uint32_t>(tuning::cached_bytes_per_size / size_of(index));
  }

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
    if (is_cached(size) && cache != nullptr && cache->bins_[index_of(size)].room > 0) [[likely]] {
      cache->bins_[index_of(size)].push(memory);
    } else {
      ::operator delete(memory);
    }
  }

 private:
  struct piece {
    piece* next;
  };

  struct bin {
    piece* first = nullptr;
    std::uint32_t room = 0;

    WEFT_HOT void push(void* memory) noexcept {
      first = ::new (memory) piece{first};
      --room;
    }
    WEFT_HOT void* pop() noexcept {
      piece* taken = first;
      first = taken->next;
      ++room;
      return taken;
    }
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
    if (size <= largest_small) return (size + 7) / 16;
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
