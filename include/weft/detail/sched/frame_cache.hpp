#pragma once

// Free memory for frames and task blocks. Every piece comes from `operator new` by itself, so any
// thread can free it, even after the first has gone.
//
// Each worker has a capped cache. What overflows goes in batches to the pool's depot, from which an
// empty cache draws.

#include <array>
#include <cstddef>
#include <new>
#include <weft/detail/sched/frame_depot.hpp>

namespace weft::detail {

/// For one thread.
class frame_cache : immovable {
 public:
  explicit frame_cache(frame_depot& depot) noexcept : depot_(depot) {}

  /// `cache` may be null, here and in `deallocate`.
  WEFT_HOT static void* allocate(frame_cache* cache, std::size_t size) {
    if (!frame_sizes::is_cached(size)) return ::operator new(size);
    const std::size_t index = frame_sizes::index_of(size);
    if (cache == nullptr || cache->bins_[index].empty()) [[unlikely]]
      return allocate_slowly(cache, index);
    return cache->bins_[index].pop();
  }

  WEFT_HOT static void deallocate(frame_cache* cache, void* memory, std::size_t size) noexcept {
    if (!frame_sizes::is_cached(size) || cache == nullptr) [[unlikely]]
      return ::operator delete(memory);
    if (!cache->has_room(size)) [[unlikely]]
      return cache->overflow(memory, frame_sizes::index_of(size));
    cache->keep(memory, size);
  }

  /// Whether `keep` may take the place of `deallocate`, for a caller that must not wait.
  WEFT_HOT bool has_room(std::size_t size) const noexcept {
    return frame_sizes::is_cached(size) && !bins_[frame_sizes::index_of(size)].full();
  }
  WEFT_HOT void keep(void* memory, std::size_t size) noexcept {
    bins_[frame_sizes::index_of(size)].push(memory);
  }

 private:
  static constexpr std::size_t limit_of(std::size_t index) noexcept {
    return tuning::cached_bytes_per_size / frame_sizes::size_of(index);
  }

  [[gnu::noinline]] static void* allocate_slowly(frame_cache* cache, std::size_t index) {
    if (cache != nullptr) {
      void* piece = cache->depot_.withdraw(index, cache->bins_[index], limit_of(index));
      if (piece != nullptr) return piece;
    }
    return ::operator new(frame_sizes::size_of(index));
  }

  [[gnu::noinline]] void overflow(void* memory, std::size_t index) noexcept {
    frame_stack& bin = bins_[index];
    if (bin.make_room(1, limit_of(index))) return bin.push(memory);
    if (!depot_.deposit(index, memory, bin)) ::operator delete(memory);
  }

  std::array<frame_stack, frame_sizes::bins> bins_;
  frame_depot& depot_;
};

}  // namespace weft::detail
