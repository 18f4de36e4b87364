#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <weft/detail/base/check.hpp>

namespace weft::detail {

/// Contiguous bytes, first in, first out. It allocates on first use, grows as needed, and gives the
/// memory of an unusually large burst back once that has passed.
class byte_queue {
 public:
  explicit byte_queue(std::size_t usual) : usual_(usual) {
    if (usual == 0) misuse("a buffered reader or writer needs a capacity above zero");
  }
  byte_queue(byte_queue&& other) noexcept : usual_(other.usual_) { swap(other); }
  byte_queue& operator=(byte_queue other) noexcept {
    swap(other);
    return *this;
  }

  std::size_t usual_capacity() const noexcept { return usual_; }
  std::size_t size() const noexcept { return end_ - begin_; }
  std::span<std::byte> bytes() noexcept { return {memory_.get() + begin_, size()}; }
  std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(memory_.get()) + begin_, size()};
  }

  /// The free space at the back, made to hold `least` bytes or more.
  std::span<std::byte> room(std::size_t least) {
    if (capacity_ - end_ < least) make_room(least);
    return {memory_.get() + end_, capacity_ - end_};
  }

  /// Adds the first `count` bytes of `room`.
  void commit(std::size_t count) noexcept { end_ += count; }

  void consume(std::size_t count) noexcept {
    begin_ += count;
    if (begin_ != end_) return;
    begin_ = end_ = 0;
    if (capacity_ / largest_growth <= usual_) return;
    memory_.reset();
    capacity_ = 0;
  }

 private:
  static constexpr std::size_t largest_growth = 16;

  void swap(byte_queue& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(usual_, other.usual_);
    std::swap(capacity_, other.capacity_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
  }

  /// A move to the front is paid for by the bytes consumed before it, so the total is linear.
  void make_room(std::size_t least) {
    const std::size_t kept = size();
    if (kept <= begin_ && capacity_ - kept >= least) {
      if (kept > 0) std::memcpy(memory_.get(), memory_.get() + begin_, kept);
    } else {
      const std::size_t wanted = std::max(usual_, kept + std::max(kept, least));
      auto larger = std::make_unique_for_overwrite<std::byte[]>(wanted);
      if (kept > 0) std::memcpy(larger.get(), memory_.get() + begin_, kept);
      memory_ = std::move(larger);
      capacity_ = wanted;
    }
    begin_ = 0;
    end_ = kept;
  }

  std::unique_ptr<std::byte[]> memory_;
  std::size_t usual_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace weft::detail
