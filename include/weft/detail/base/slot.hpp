#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Room for a `T` whose lifetime the owner tracks. A coroutine frame is only as aligned as
/// `operator new` makes it, so an over-aligned `T` is placed at run time.
template <class T>
class storage : immovable {
 public:
  storage() noexcept {}  // NOLINT(modernize-use-equals-default): `storage{}` must not zero.

  template <class... Args>
  WEFT_HOT T& construct(Args&&... args) {
    return *::new (address()) T(std::forward<Args>(args)...);
  }
  WEFT_HOT void destroy() noexcept { std::destroy_at(std::addressof(**this)); }
  WEFT_HOT T& operator*() noexcept { return *std::launder(static_cast<T*>(address())); }
  WEFT_HOT T* operator->() noexcept { return std::addressof(**this); }

 private:
  static constexpr std::size_t natural = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  static constexpr std::size_t slack = alignof(T) > natural ? alignof(T) - natural : 0;

  WEFT_HOT void* address() noexcept {
    if constexpr (slack == 0) return bytes_;
    return bytes_ + (-reinterpret_cast<std::uintptr_t>(bytes_) & (alignof(T) - 1));
  }

  // NOLINTNEXTLINE(bugprone-sizeof-expression): `T` may be a pointer.
  alignas(alignof(T) - slack) std::byte bytes_[sizeof(T) + slack];
};

/// An optional `T` for use in frames. `T` may be over-aligned, a reference or `void`.
template <class T>
class slot {
 public:
  slot() noexcept {}  // NOLINT(modernize-use-equals-default): `slot{}` must not zero.
  WEFT_HOT slot(slot&& other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    if constexpr (std::is_move_constructible_v<T>) {
      if (other.full_) emplace(std::move(*other));
    }
  }
  ~slot()
    requires std::is_trivially_destructible_v<T>
  = default;
  WEFT_HOT ~slot() {
    if (full_) value_.destroy();
  }

  WEFT_HOT explicit operator bool() const noexcept { return full_; }
  WEFT_HOT T& operator*() noexcept { return *value_; }
  WEFT_HOT T* operator->() noexcept { return std::addressof(*value_); }
  WEFT_HOT T take() { return std::move(*value_); }

  /// The slot must be empty.
  template <class... Args>
  WEFT_HOT T& emplace(Args&&... args) {
    T& value = value_.construct(std::forward<Args>(args)...);
    full_ = true;
    return value;
  }

  WEFT_HOT void reset() noexcept {
    if (std::exchange(full_, false)) value_.destroy();
  }

 private:
  storage<T> value_;
  bool full_ = false;
};

template <class T>
  requires std::is_reference_v<T>
class slot<T> {
 public:
  void emplace(T value) noexcept { target_ = std::addressof(value); }
  T take() const noexcept { return static_cast<T>(*target_); }
  void reset() noexcept {}

 private:
  std::remove_reference_t<T>* target_ = nullptr;
};

template <>
class slot<void> {
 public:
  void emplace() noexcept {}
  void take() const noexcept {}
  void reset() noexcept {}
};

/// A slot that cannot say whether it is full, for a `T` that needs no destructor.
template <class T>
class bare_slot {
 public:
  bare_slot() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.
  WEFT_HOT T take() { return std::move(*value_); }
  WEFT_HOT T& operator*() noexcept { return *value_; }
  template <class Value>
  WEFT_HOT T& emplace(Value&& value) {
    return value_.construct(std::forward<Value>(value));
  }
  void reset() noexcept {}

 private:
  storage<T> value_;
};

/// Where a coroutine leaves its result. Not an alias, which could not be named while `T` is
/// incomplete.
template <class T>
struct result_slot : std::conditional_t<std::is_object_v<T> && std::is_trivially_destructible_v<T>,
                                        bare_slot<T>, slot<T>> {
  WEFT_HOT result_slot() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.
};

}  // namespace weft::detail
