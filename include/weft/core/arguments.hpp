#pragma once

// How a callable's arguments are kept until its task ends, so that no parameter can dangle.

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/detail/base/slot.hpp>

namespace weft::detail {

/// Stands for a parameter whose type cannot be known, as in a generic lambda.
struct unknown_parameter {};

template <class... Parameters>
struct parameter_list {};

// A member function's first parameter is its object, which is kept as it comes.
template <class Result, class... Parameters>
parameter_list<Parameters...> parameters_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
parameter_list<Class&, Parameters...> parameters_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
parameter_list<Class&, Parameters...> parameters_of(Result (Class::*)(Parameters...) const);

template <std::size_t Index, class... Parameters>
constexpr auto parameter_at(parameter_list<Parameters...> /*list*/) {
  if constexpr (Index < sizeof...(Parameters)) {
    return std::tuple_element<Index, std::tuple<Parameters...>>{};
  } else {
    return std::type_identity<unknown_parameter>{};
  }
}

template <class Callable, std::size_t Index>
constexpr auto find_parameter() {
  if constexpr (requires(Callable callable) { parameters_of(callable); }) {
    return parameter_at<Index>(decltype(parameters_of(std::declval<Callable>())){});
  } else if constexpr (requires { parameters_of(&Callable::operator()); }) {
    return parameter_at<Index + 1>(decltype(parameters_of(&Callable::operator())){});
  } else {
    return std::type_identity<unknown_parameter>{};
  }
}

template <class Callable, std::size_t Index>
using parameter_t = typename decltype(find_parameter<Callable, Index>())::type;

/// Keeps one argument, which came as an `Argument&&`, for a `Parameter`.
template <class Argument, class Parameter>
class kept_argument {
  using given = std::decay_t<Argument>;
  using wanted = std::remove_cvref_t<Parameter>;
  static constexpr bool borrowed = !std::is_same_v<std::unwrap_reference_t<given>, given>;
  static constexpr bool converts = !borrowed && !std::is_same_v<given, wanted> &&
                                   !std::is_base_of_v<wanted, given> &&
                                   std::is_convertible_v<Argument, wanted>;
  // A pointer, as to the characters of a future string, is converted while its target lives. An
  // object is kept, and converted only in its final place: the result may be a view of it.
  static constexpr bool converts_early = converts && std::is_scalar_v<given>;
  static constexpr bool converts_late =
      converts && !converts_early && std::is_reference_v<Parameter>;
  using stored = std::conditional_t<converts_early, wanted, given>;

  static_assert(std::is_constructible_v<stored, Argument>,
                "weft: a task owns its arguments, and this one cannot be copied. Pass it with "
                "std::move, or lend it with std::ref");

 public:
  /// Whether the callee has no use for what is kept here once it has been called.
  static constexpr bool spent_by_call =
      borrowed || (std::is_scalar_v<stored> && std::is_same_v<stored, Parameter>);

  WEFT_HOT explicit kept_argument(Argument&& argument) : value_(std::forward<Argument>(argument)) {}

  /// `Movable` says whether an unknown parameter takes an rvalue.
  template <bool Movable>
  WEFT_HOT decltype(auto) pass() {
    if constexpr (borrowed) {
      return value_.get();
    } else if constexpr (converts_late && std::is_convertible_v<stored, wanted>) {
      return static_cast<Parameter>(converted_.emplace(std::move(value_)));
    } else if constexpr (converts_late) {
      return static_cast<Parameter>(converted_.emplace(value_));
    } else if constexpr (std::is_same_v<Parameter, unknown_parameter>
                             ? Movable
                             : std::is_convertible_v<stored, Parameter>) {
      return std::move(value_);
    } else {
      return (value_);
    }
  }

 private:
  stored value_;
  [[no_unique_address]] slot<std::conditional_t<converts_late, wanted, void>> converted_;
};

}  // namespace weft::detail
