#pragma once

#include <atomic>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Leaves a `published` without a value, for a hot path that stores one before anyone reads it.
inline constexpr struct unset_t {
} unset;

/// A value with one writer at a time, which other threads may read. Only `load` and `store` order
/// anything; the rest is for hints and counters.
template <class T>
class published {
 public:
  constexpr published(T value = T{}) noexcept : value_(value) {}
  WEFT_HOT explicit published(unset_t /*tag*/) noexcept {}
  published(const published& other) noexcept : value_(other.get()) {}
  WEFT_HOT published& operator=(const published& other) noexcept { return *this = other.get(); }

  WEFT_HOT T load(std::memory_order order) const noexcept {
    T value;
    __atomic_load(&value_, &value, static_cast<int>(order));
    return value;
  }
  WEFT_HOT void store(T value, std::memory_order order) noexcept {
    __atomic_store(&value_, &value, static_cast<int>(order));
  }

  WEFT_HOT T get() const noexcept { return load(std::memory_order_relaxed); }
  WEFT_HOT operator T() const noexcept { return get(); }
  WEFT_HOT published& operator=(T value) noexcept {
    store(value, std::memory_order_relaxed);
    return *this;
  }
  WEFT_HOT void operator+=(T amount) noexcept { *this = get() + amount; }
  WEFT_HOT void operator-=(T amount) noexcept { *this = get() - amount; }
  WEFT_HOT void operator++() noexcept { *this += 1; }

 private:
  union {
    T value_;
  };
};

}  // namespace weft::detail
