#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// A queue that grows by doubling and, unlike `std::deque`, allocates nothing in the steady state.
/// If a call throws, the queue is as it was.
template <class T>
class ring_buffer : immovable {
 public:
  ~ring_buffer() { discard(); }

  WEFT_HOT std::size_t size() const noexcept { return tail_ - head_; }
  WEFT_HOT bool empty() const noexcept { return tail_ == head_; }
  WEFT_HOT T& operator[](std::size_t index) noexcept { return *at(head_ + index); }

  /// Whether the next `push` would move the items.
  WEFT_HOT bool must_grow() const noexcept { return size() == room_; }

  /// As many of the oldest items as lie side by side. It must not be empty.
  std::span<T> front_run() noexcept {
    return {at(head_), std::min(size(), static_cast<std::size_t>(items_ + room_ - at(head_)))};
  }

  WEFT_HOT void push(T&& value) {
    if (must_grow()) [[unlikely]]
      grow();
    const std::size_t tail = tail_;  // As far as the compiler knows, the new item may overlap it.
    std::construct_at(at(tail), std::move(value));
    tail_ = tail + 1;
  }

  WEFT_HOT void pop() noexcept { std::destroy_at(at(head_++)); }

  /// Drops the oldest items, which the caller has destroyed.
  void forget(std::size_t count) noexcept { head_ += count; }

  /// Gives back the memory of a burst, once it has drained.
  WEFT_HOT void trim() noexcept {
    if (room_ > kept_items && empty()) [[unlikely]]
      discard();
  }

 private:
  static constexpr std::size_t kept_items = 16384;

  WEFT_HOT T* at(std::size_t position) noexcept { return items_ + (position & (room_ - 1)); }

  void discard() noexcept {
    while (!empty()) pop();
    if (items_ != nullptr) std::allocator<T>().deallocate(std::exchange(items_, nullptr), room_);
    room_ = 0;
  }

  [[gnu::noinline]] void grow() {
    ring_buffer larger;
    larger.room_ = room_ == 0 ? 1 : room_ * 2;
    larger.items_ = std::allocator<T>().allocate(larger.room_);
    for (; larger.tail_ < size(); ++larger.tail_)
      std::construct_at(larger.at(larger.tail_), std::move_if_noexcept((*this)[larger.tail_]));
    std::swap(items_, larger.items_);
    std::swap(room_, larger.room_);
    std::swap(head_, larger.head_);
    std::swap(tail_, larger.tail_);
  }

  T* items_ = nullptr;
  std::size_t room_ = 0;  // A power of two, or 0.
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace weft::detail
