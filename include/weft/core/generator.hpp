#pragma once

#include <concepts>
#include <coroutine>
#include <iterator>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <weft/core/generator_frame.hpp>

namespace weft {

template <class T>
class generator;

namespace detail {

template <class T>
struct item_promise : generator_promise_base {
  template <class Value = T>
    requires std::is_convertible_v<Value&&, T>
  pause yield_value(Value&& value) {
    refuse_unsafe_temporaries<Value>();
    item.reset();  // Still full if moving the last one out threw.
    item.emplace(unwrap(std::forward<Value>(value)));
    return hand_back();
  }

  slot<T> item;
};

template <class T>
concept stateless = requires { sizeof(T); } && std::is_empty_v<T>;

/// Whether a coroutine's parameter visibly refers to something else. A lambda's first parameter is
/// a reference to its closure.
template <class Parameter>
concept borrowing =
    ((std::is_reference_v<Parameter> || std::is_pointer_v<Parameter>) &&
     !stateless<std::remove_pointer_t<std::remove_reference_t<Parameter>>>) ||
    (std::is_class_v<Parameter> &&
     (std::ranges::enable_borrowed_range<Parameter> || std::input_or_output_iterator<Parameter> ||
      !std::same_as<std::unwrap_reference_t<Parameter>, Parameter>));

template <class T>
inline constexpr bool is_generator = false;
template <class T>
inline constexpr bool is_generator<generator<T>> = true;

/// A generator borrows through a parameter that does, and through another generator that does.
template <class T, class... Parameters>
struct generator_promise : item_promise<T> {
  template <class... Given>
  explicit generator_promise(const Given&... given) noexcept
      : borrows_((borrowing<Parameters> || ...) || (is_borrower(given) || ...)) {}

  generator<T> get_return_object() noexcept { return generator<T>({*this, borrows_}); }

 private:
  template <class Given>
  static bool is_borrower([[maybe_unused]] const Given& given) noexcept {
    if constexpr (is_generator<Given>) return given.borrows();
    return false;
  }

  bool borrows_;
};

template <class T>
class next_item final : public generator_wait {
 public:
  explicit next_item(generator_frame& frame) noexcept : generator_wait(frame, false) {}

  std::optional<T> value() {
    collect();
    auto* resting = static_cast<item_promise<T>*>(frame_.resting());
    if (resting == nullptr) return std::nullopt;
    std::optional<T> item(std::in_place, std::move(*resting->item));
    resting->item.reset();
    return item;
  }
};

class generator_close final : public generator_wait {
 public:
  explicit generator_close(generator_frame& frame) noexcept : generator_wait(frame, true) {}
  void value() { collect(); }
};

}  // namespace detail

/// A coroutine that may both `co_await` and `co_yield`. It runs only when asked for an item, with
/// the asker's task-locals, group and pinning. One task at a time may await it.
///
/// Destroying it at a `co_yield` destroys its locals at once. After a `next()` that timed out it
/// may still be running, and then it is cancelled like a dropped `join_handle`. If it borrows (by a
/// reference, pointer, view, iterator or capture), the destructor also waits for its end, which
/// holds the worker. If its clean-up may be slow, `close` it first.
template <class T>
class [[nodiscard("a generator does nothing until next() is awaited")]] generator {
  static_assert(std::is_object_v<T> && std::is_move_constructible_v<T>,
                "weft: a generator's items must be movable objects");

 public:
  using value_type = T;

  generator() = default;
  /// For the library.
  explicit generator(detail::generator_frame&& frame) noexcept : frame_(std::move(frame)) {}

  /// Gives the next item, or nothing after the end. Rethrows the generator's exception, once.
  ///
  /// If it times out, the generator runs on and keeps the item for the next call. If the awaiting
  /// task is cancelled, so is the generator, which is waited for; later calls then fail with
  /// `std::errc::operation_canceled`.
  [[nodiscard("await it")]] detail::next_item<T> next() noexcept {
    return detail::next_item<T>(frame_);
  }

  /// Ends the generator: cancels it and waits if it is running, and drops an item that it kept.
  /// Rethrows an exception that nobody has seen. It works in a cancelled scope too.
  [[nodiscard("await it")]] detail::generator_close close() noexcept {
    return detail::generator_close(frame_);
  }

  /// For the library.
  bool borrows() const noexcept { return frame_.borrows(); }

 private:
  detail::generator_frame frame_;
};

}  // namespace weft

template <class T, class... Parameters>
struct std::coroutine_traits<weft::generator<T>, Parameters...> {
  using promise_type = weft::detail::generator_promise<T, Parameters...>;
};
