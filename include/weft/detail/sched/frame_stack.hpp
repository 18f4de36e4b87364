#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <span>
#include <weft/detail/base/config.hpp>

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
  std::span<void* const> pieces() const noexcept { return {bottom_, top_}; }

  WEFT_HOT void* pop() noexcept { return *--top_; }
  WEFT_HOT void push(void* piece) noexcept { *top_++ = piece; }

  /// False if it has no room for `count` more and cannot grow, or would pass `limit` pieces.
  bool make_room(std::size_t count, std::size_t limit) noexcept {
    if (static_cast<std::size_t>(end_ - top_) >= count) return true;
    return size() + count <= limit && resize(std::min(size() * 4 + count + 64, limit));
  }

  /// Moves the top `count` pieces to a stack that has room. They keep their order, so that a burst
  /// walks through memory as the one before it did, which the CPU can follow.
  void move_to(frame_stack& other, std::size_t count) noexcept {
    top_ -= count;
    other.top_ = std::copy_n(top_, count, other.top_);
  }

  /// Gives back the room that it does not use.
  void tighten() noexcept { resize(size() + 1); }

 private:
  bool resize(std::size_t room) noexcept {
    const std::size_t count = size();
    void* moved = std::realloc(bottom_, room * sizeof(void*));
    if (moved == nullptr) return false;
    bottom_ = static_cast<void**>(moved);
    top_ = bottom_ + count;
    end_ = bottom_ + room;
    return true;
  }

  void** top_ = nullptr;
  void** bottom_ = nullptr;
  void** end_ = nullptr;
};

}  // namespace weft::detail
