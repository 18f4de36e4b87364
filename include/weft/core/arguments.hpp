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

template <class Result, class... Parameters>
parameter_list<Parameters...> parameters_of(Result (*)(Parameters...));

// A member function's first argument is its object, or a pointer of any kind to that. It is kept as
// it comes: a conversion would make another object, as in a class that is built from its parent.
template <class... Parameters>
using member_parameters = parameter_list<unknown_parameter, Parameters...>;
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...) const);
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...) &);
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...) const&);
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...) &&);
template <class Result, class Class, class... Parameters>
member_parameters<Parameters...> parameters_of(Result (Class::*)(Parameters...) const&&);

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
  using referred = std::unwrap_reference_t<Callable>;
  if constexpr (!std::is_same_v<referred, Callable>) {
    return find_parameter<std::decay_t<referred>, Index>();
  } else if constexpr (requires(Callable callable) { parameters_of(callable); }) {
    return parameter_at<Index>(decltype(parameters_of(std::declval<Callable>())){});
  } else if constexpr (requires { parameters_of(&Callable::operator()); }) {
    return parameter_at<Index + 1>(decltype(parameters_of(&Callable::operator())){});
  } else {
    return std::type_identity<unknown_parameter>{};
  }
}

template <class Callable, std::size_t Index>
using parameter_t = typename decltype(find_parameter<Callable, Index>())::type;

/// Whether passing an lvalue makes a temporary, to which the parameter then refers. A reference to
/// volatile binds wherever another would, as through a conversion operator, but to no temporary.
template <class Lvalue, class Parameter>
concept binds_temporary =
    std::is_reference_v<Parameter> &&
    !std::is_convertible_v<Lvalue, const volatile std::remove_reference_t<Parameter>&> &&
    std::is_convertible_v<std::remove_cvref_t<Parameter>, Parameter> &&
    std::is_convertible_v<Lvalue, std::remove_cvref_t<Parameter>>;

/// Keeps one argument, which came as an `Argument&&`, for a `Parameter`.
template <class Argument, class Parameter>
class kept_argument {
  using given = std::decay_t<Argument>;
  using wanted = std::remove_cvref_t<Parameter>;
  using lent = std::unwrap_reference_t<given>;
  static constexpr bool borrowed = !std::is_same_v<lent, given>;
  static constexpr bool converts = !borrowed && !std::is_same_v<given, wanted> &&
                                   !std::is_base_of_v<wanted, given> &&
                                   std::is_convertible_v<Argument, wanted>;
  // A pointer, as to the characters of a future string, is converted while its target lives. An
  // object is kept, and converted only in its final place: the result may be a view of it.
  static constexpr bool converts_early = converts && std::is_scalar_v<given>;
  // What is lent to a reference of another type is converted too, and the result needs a home.
  static constexpr bool converts_loan = borrowed && binds_temporary<lent, Parameter>;
  static constexpr bool converts_late =
      converts_loan || (converts && !converts_early && std::is_reference_v<Parameter>);
  using stored = std::conditional_t<converts_early, wanted, given>;

  static_assert(std::is_constructible_v<stored, Argument>,
                "weft: a task owns its arguments, and this one cannot be copied. Pass it with "
                "std::move, or lend it with std::ref");

 public:
  /// Whether the callee has no use for what is kept here once it has been called.
  static constexpr bool spent_by_call =
      (borrowed && !converts_loan) ||
      (std::is_scalar_v<stored> && std::is_same_v<stored, Parameter>);

  WEFT_HOT explicit kept_argument(Argument&& argument) : value_(std::forward<Argument>(argument)) {}

  /// `Movable` says whether an unknown parameter takes an rvalue.
  template <bool Movable>
  WEFT_HOT decltype(auto) pass() {
    if constexpr (converts_loan) {
      return static_cast<Parameter>(converted_.emplace(value_.get()));
    } else if constexpr (borrowed) {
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
