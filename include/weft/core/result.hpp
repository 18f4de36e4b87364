#pragma once

#include <functional>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>
#include <variant>

namespace weft {

namespace detail {

/// How a `T` stands in a tuple, a variant or a vector.
template <class T>
using element_t =
    std::conditional_t<std::is_void_v<T>, std::monostate,
                       std::conditional_t<std::is_reference_v<T>,
                                          std::reference_wrapper<std::remove_reference_t<T>>, T>>;

/// Calls `produce`, turning `void` into `std::monostate`.
template <class Produce>
element_t<std::invoke_result_t<Produce>> as_element(Produce&& produce) {
  if constexpr (std::is_void_v<std::invoke_result_t<Produce>>) {
    produce();
    return {};
  } else {
    return produce();
  }
}

}  // namespace detail

template <class T>
class result;

/// The error with which to make a failed `result`.
struct unexpected {
  explicit unexpected(std::error_code error) noexcept : code(error) {}
  const std::error_code& error() const noexcept { return code; }
  std::error_code code;
};

/// A `T` or an error, with the interface of `std::expected<T, std::error_code>`.
template <class T = void>
class [[nodiscard]] result {
  using element = detail::element_t<T>;
  using object = std::conditional_t<std::is_void_v<T>, std::monostate, std::remove_reference_t<T>>;
  // A reference or nothing stays what it is, however the result is qualified.
  template <class Qualified>
  using access = std::conditional_t<std::is_object_v<T>, Qualified, T>;
  template <class Other, class Source>
  static constexpr bool converts_from = requires(Source&& source) {
    requires !std::is_same_v<Other, T> && std::is_object_v<T>;
    requires std::is_convertible_v<decltype(*std::forward<Source>(source)), T>;
    requires !std::is_convertible_v<Source, T>;
  };

 public:
  using value_type = T;
  using error_type = std::error_code;

  result() : value_(std::in_place) {}
  result(element value) : value_(std::in_place, std::move(value)) {}
  template <class Other>
    requires(!std::is_same_v<std::remove_cvref_t<Other>, result> &&
             !std::is_same_v<std::remove_cvref_t<Other>, unexpected> &&
             std::is_convertible_v<Other, element>)
  result(Other&& value) : value_(std::in_place, std::forward<Other>(value)) {}
  template <class... Args>
  explicit result(std::in_place_t tag, Args&&... args) : value_(tag, std::forward<Args>(args)...) {}
  /// These two take a reference, as the new value may be a view of the other's.
  template <class Other>
    requires converts_from<Other, const result<Other>&>
  result(const result<Other>& other) : error_(other.error()) {
    if (other) value_.emplace(*other);
  }
  template <class Other>
    requires converts_from<Other, result<Other>>
  result(result<Other>&& other) : error_(other.error()) {
    if (other) value_.emplace(*std::move(other));
  }
  result(unexpected failure) noexcept : error_(failure.code) {}

  template <class... Args>
  decltype(auto) emplace(Args&&... args) {
    value_.emplace(std::forward<Args>(args)...);
    error_.clear();
    return value();
  }
  void swap(result& other) noexcept(std::is_nothrow_swappable_v<std::optional<element>>) {
    value_.swap(other.value_);
    std::swap(error_, other.error_);
  }

  bool has_value() const noexcept { return value_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }
  /// Empty if there is a value.
  const std::error_code& error() const noexcept { return error_; }

  /// These throw `std::system_error` if there is no value.
  access<object&> value() & { return static_cast<access<object&>>(checked(*this)); }
  access<const object&> value() const& {
    return static_cast<access<const object&>>(checked(*this));
  }
  access<object&&> value() && { return static_cast<access<object&&>>(checked(*this)); }
  decltype(auto) operator*() & { return value(); }
  decltype(auto) operator*() const& { return value(); }
  decltype(auto) operator*() && { return std::move(*this).value(); }
  auto* operator->() { return std::addressof(value()); }
  auto* operator->() const { return std::addressof(value()); }

  template <class Other>
  object value_or(Other&& other) const& {
    return has_value() ? value() : static_cast<object>(std::forward<Other>(other));
  }
  template <class Other>
  object value_or(Other&& other) && {
    return has_value() ? std::move(*this).value() : static_cast<object>(std::forward<Other>(other));
  }
  std::error_code error_or(std::error_code other) const { return has_value() ? other : error_; }

  /// `next` takes the value and gives a result.
  template <class Next>
  auto and_then(Next&& next) & {
    return chain(*this, next);
  }
  template <class Next>
  auto and_then(Next&& next) const& {
    return chain(*this, next);
  }
  template <class Next>
  auto and_then(Next&& next) && {
    return chain(std::move(*this), next);
  }

  /// `change` takes the value and gives another.
  template <class Change>
  auto transform(Change&& change) & {
    return and_then(wrapping(change));
  }
  template <class Change>
  auto transform(Change&& change) const& {
    return and_then(wrapping(change));
  }
  template <class Change>
  auto transform(Change&& change) && {
    return std::move(*this).and_then(wrapping(change));
  }

  /// `recover` takes the error and gives a result.
  template <class Recover>
  result or_else(Recover&& recover) const& {
    return has_value() ? *this : result(std::invoke(recover, error_));
  }
  template <class Recover>
  result or_else(Recover&& recover) && {
    return has_value() ? std::move(*this) : result(std::invoke(recover, error_));
  }

  /// `change` takes the error and gives another.
  template <class Change>
  result transform_error(Change&& change) const& {
    return result(*this).transform_error(change);
  }
  template <class Change>
  result transform_error(Change&& change) && {
    return has_value() ? std::move(*this) : result(unexpected(std::invoke(change, error_)));
  }

  bool operator==(const result&) const = default;

 private:
  template <class Self>
  static auto& checked(Self& self) {
    if (!self.value_) throw std::system_error(self.error_);
    if constexpr (std::is_reference_v<T>) {
      return self.value_->get();
    } else {
      return *self.value_;
    }
  }

  template <class Self, class Next>
  static auto chain(Self&& self, Next& next) {
    const auto call = [&] {
      if constexpr (std::is_void_v<T>) {
        return std::invoke(next);
      } else {
        return std::invoke(next, std::forward<Self>(self).value());
      }
    };
    return self.has_value() ? call() : decltype(call())(unexpected(self.error_));
  }

  template <class Change>
  static auto wrapping(Change& change) {
    return [&change]<class... Value>(Value&&... value) {
      const auto call = [&] { return std::invoke(change, std::forward<Value>(value)...); };
      return result<decltype(call())>(detail::as_element(call));
    };
  }

  std::optional<element> value_;
  std::error_code error_;
};

}  // namespace weft
