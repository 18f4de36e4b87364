#pragma once

#include <atomic>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// A value with one writer at a time, which other threads may read as a hint. It orders nothing.
template <class T>
class published {
 public:
  constexpr published(T value = T{}) noexcept : value_(value) {}
  published(const published& other) noexcept : value_(other.get()) {}
  published& operator=(const published& other) noexcept { return *this = other.get(); }

  WEFT_HOT T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  WEFT_HOT operator T() const noexcept { return get(); }
  WEFT_HOT published& operator=(T value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  WEFT_HOT void operator+=(T amount) noexcept { *this = get() + amount; }
  WEFT_HOT void operator-=(T amount) noexcept { *this = get() - amount; }
  WEFT_HOT void operator++() noexcept { *this += 1; }

 private:
  std::atomic<T> value_;
};

}  // namespace weft::detail
