#pragma once

// GCC 12 destroys twice a temporary aggregate or closure that is created inside a `co_await`
// expression. A function cannot tell such a temporary from `std::move(name)`, so on that compiler
// functions whose result is awaited refuse both, and `weft::move` marks the safe form.

#include <string_view>
#include <type_traits>
#include <utility>
#include <weft/detail/base/config.hpp>

namespace weft {

namespace detail {

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
template <class T>
consteval bool is_closure() {
  // Nothing but its name tells a closure: "... [with T = main()::<lambda(int)>]".
  const std::string_view name = __PRETTY_FUNCTION__;
  int depth = 0;
  for (std::size_t at = name.size() - 1; at-- > 0;) {
    depth += (name[at] == '>') - (name[at] == '<');
    if (depth == 0) return name.substr(at).starts_with("<lambda");
  }
  return false;
}

template <class T>
concept unsafe_temporary = std::is_class_v<T> && !std::is_trivially_destructible_v<T> &&
                           (std::is_aggregate_v<T> || is_closure<T>());
#else
template <class T>
concept unsafe_temporary = false;
#endif

template <class T>
struct moved {
  T& name;
  operator T&&() const noexcept { return std::move(name); }
};

template <class T>
inline constexpr bool is_moved = false;
template <class T>
inline constexpr bool is_moved<moved<T>> = true;

/// Forwards an argument, seeing through `weft::move`.
template <class Arg>
WEFT_HOT constexpr decltype(auto) unwrap(Arg&& argument) noexcept {
  if constexpr (is_moved<std::remove_cvref_t<Arg>>) {
    return std::move(argument.name);
  } else {
    return std::forward<Arg>(argument);
  }
}

/// The type in which to keep an argument that came as an `Arg&&`.
template <class Arg>
using unwrapped_t = std::decay_t<decltype(unwrap(std::declval<Arg>()))>;

/// Each function whose result is awaited calls this with its forwarding references' types.
template <class... Args>
WEFT_HOT constexpr void refuse_unsafe_temporaries() noexcept {
  static_assert(!(unsafe_temporary<Args> || ...),
                "weft: GCC 12 destroys this temporary twice inside co_await. Give it a name, then "
                "pass it as it is or as weft::move(name)");
}

}  // namespace detail

/// `std::move` for a named aggregate or lambda that goes into an awaited call. Unlike `std::move`,
/// it is accepted on GCC 12.
template <class T>
constexpr decltype(auto) move(T& name) noexcept {
  if constexpr (detail::unsafe_temporary<T>) {
    return detail::moved<T>{name};
  } else {
    return std::move(name);
  }
}

}  // namespace weft
