#pragma once

// Free memory for frames and task blocks. Every piece comes from `operator new` by itself, so any
// thread can free it, even after the first has gone.
//
// Each worker has a capped cache. What overflows goes in batches to the pool's depot, from which an
// empty cache draws. Tasks that start on one worker and end on another would otherwise each cost a
// `malloc` and a `free` that contend for one arena.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <new>
#include <weft/detail/base/published.hpp>
#include <weft/detail/sched/frame_sizes.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// Pieces of one size. A list through the pieces would cost a store more, and a cache miss for
/// each.
class frame_stack : immovable {
 public:
  frame_stack() = default;
  ~frame_stack() {
    while (!empty()) ::operator delete(pop());
    std::free(bottom_);
  }

  WEFT_HOT bool empty() const noexcept { return top_ == bottom_; }
  WEFT_HOT bool full() const noexcept { return top_ == end_; }
  std::size_t size() const noexcept { return static_cast<std::size_t>(top_ - bottom_); }

  WEFT_HOT void* pop() noexcept { return *--top_; }
  WEFT_HOT void push(void* piece) noexcept { *top_++ = piece; }

  /// False if it is full and cannot grow, or has reached `limit` pieces.
  bool make_room(std::size_t limit) noexcept {
    if (!full()) return true;
    const std::size_t count = size();
    const std::size_t room = std::min(count * 4 + 64, limit);
    void* wider = room > count ? std::realloc(bottom_, room * sizeof(void*)) : nullptr;
    if (wider == nullptr) return false;
    bottom_ = static_cast<void**>(wider);
    top_ = bottom_ + count;
    end_ = bottom_ + room;
    return true;
  }

 private:
  void** top_ = nullptr;
  void** bottom_ = nullptr;
  void** end_ = nullptr;
};

/// For any thread. It never waits, not even in the child of a `fork`: when it is busy, it declines.
class frame_depot : immovable {
 public:
  /// Takes a batch from a cache's full bin, if there is room for it.
  void deposit(std::size_t index, frame_stack& from) noexcept {
    const std::size_t size = frame_sizes::size_of(index);
    const std::size_t limit = std::min(tuning::depot_pieces, tuning::depot_bytes / 2 / size);
    if (bytes_ + size > tuning::depot_bytes || counts_[index] == limit) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    frame_stack& to = bins_[index];
    std::size_t left = std::min(tuning::depot_batch, from.size() / 2);
    for (; left > 0 && bytes_ + size <= tuning::depot_bytes; --left, bytes_ += size) {
      if (!to.make_room(limit)) break;
      to.push(from.pop());
    }
    counts_[index] = to.size();
  }

  /// Gives a batch to a cache's empty bin, which may hold `limit` pieces, if there is any.
  void withdraw(std::size_t index, frame_stack& to, std::size_t limit) noexcept {
    if (counts_[index] == 0) return;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    frame_stack& from = bins_[index];
    while (!from.empty() && to.size() < tuning::depot_batch && to.make_room(limit)) {
      void* piece = from.pop();
      __builtin_prefetch(piece, 1);  // It is probably in another core's cache.
      to.push(piece);
      bytes_ -= frame_sizes::size_of(index);
    }
    counts_[index] = from.size();
  }

 private:
  std::mutex mutex_;
  published<std::size_t> bytes_;  // These two are also hints, which save taking the lock in vain.
  std::array<published<std::size_t>, frame_sizes::bins> counts_{};
  std::array<frame_stack, frame_sizes::bins> bins_;
};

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
      frame_stack& bin = cache->bins_[index];
      cache->depot_.withdraw(index, bin, limit_of(index));
      if (!bin.empty()) return bin.pop();
    }
    return ::operator new(frame_sizes::size_of(index));
  }

  [[gnu::noinline]] void overflow(void* memory, std::size_t index) noexcept {
    frame_stack& bin = bins_[index];
    if (!bin.make_room(limit_of(index))) depot_.deposit(index, bin);
    if (bin.full()) return ::operator delete(memory);
    bin.push(memory);
  }

  std::array<frame_stack, frame_sizes::bins> bins_;
  frame_depot& depot_;
};

}  // namespace weft::detail
