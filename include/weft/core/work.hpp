#pragma once

// Work is a task, an operation, or a callable that gives either, with its arguments. `bind_work`
// turns each into one form: an object that owns all of it and is called once, for the task.

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/core/arguments.hpp>
#include <weft/core/move.hpp>
#include <weft/core/task.hpp>

namespace weft::detail {

template <class T>
concept task_like = is_task<std::remove_cvref_t<T>> || is_operation<T> || makes_operation<T>;

/// Gives a task or an operation that the caller owns.
template <task_like Source>
WEFT_HOT auto take_over(Source&& source) {
  if constexpr (makes_operation<Source>) {
    return std::forward<Source>(source).as_operation();
  } else {
    static_assert(!std::is_lvalue_reference_v<Source>,
                  "weft: a task or an operation runs only once; pass it with std::move");
    return std::remove_cvref_t<Source>(std::move(source));  // NOLINT(*-forwarding-reference)
  }
}

template <class Owned>
WEFT_HOT auto to_task(Owned owned) {
  if constexpr (is_task<Owned>) {
    return owned;
  } else {
    return task<value_of<Owned>>(std::move(owned));
  }
}

template <class Owned>
class ready_work {
 public:
  WEFT_HOT explicit ready_work(Owned&& owned) : owned_(std::move(owned)) {}
  WEFT_HOT auto operator()() { return to_task(std::move(owned_)); }

 private:
  Owned owned_;
};

template <class Callable, class... Kept>
class call_work {
  template <bool Movable>
  struct accepts
      : std::is_invocable<Callable&, decltype(std::declval<Kept&>().template pass<Movable>())...> {
  };

 public:
  template <class Given, class... Args>
  WEFT_HOT call_work(std::in_place_t /*tag*/, Given&& callable, Args&&... args)
      : callable_(std::forward<Given>(callable)), arguments_(std::forward<Args>(args)...) {}

  WEFT_HOT auto operator()() { return call(std::index_sequence_for<Kept...>{}); }

 private:
  template <std::size_t... Index>
  WEFT_HOT auto call(std::index_sequence<Index...> /*indices*/) {
    if constexpr (!std::disjunction_v<accepts<true>, accepts<false>>) {
      static_assert(accepts<true>::value,
                    "weft: work is a task, or a callable that returns one, followed by arguments "
                    "that fit it");
      return task<>();
    } else {
      const auto invoke = [this]() -> decltype(auto) {
        return std::invoke(callable_,
                           std::get<Index>(arguments_).template pass<accepts<true>::value>()...);
      };
      if constexpr (task_like<decltype(invoke())>) {
        return to_task(take_over(invoke()));
      } else {
        static_assert(task_like<decltype(invoke())>,
                      "weft: this callable does not return a task. Give a lambda the return type "
                      "`-> weft::task<>`, or run a plain function with weft::blocking");
        return task<>();
      }
    }
  }

  [[no_unique_address]] Callable callable_;
  [[no_unique_address]] std::tuple<Kept...> arguments_;
};

template <class Callable, std::size_t... Index, class... Args>
WEFT_HOT auto bind_call(Callable&& callable, std::index_sequence<Index...> /*indices*/,
                        Args&&... args) {
  using plain = std::decay_t<Callable>;
  return call_work<plain, kept_argument<Args, parameter_t<plain, Index>>...>(
      std::in_place, std::forward<Callable>(callable), std::forward<Args>(args)...);
}

template <class Work, class... Args>
WEFT_HOT auto bind_work(Work&& work, Args&&... args) {
  if constexpr (task_like<Work> && sizeof...(Args) == 0) {
    return ready_work(take_over(std::forward<Work>(work)));
  } else {
    return bind_call(unwrap(std::forward<Work>(work)), std::index_sequence_for<Args...>{},
                     unwrap(std::forward<Args>(args))...);
  }
}

/// `bind_work` for a function whose result is awaited.
template <class... Work>
WEFT_HOT auto bind_awaited(Work&&... work) {
  refuse_unsafe_temporaries<Work...>();
  return bind_work(std::forward<Work>(work)...);
}

template <class... Work>
using bound_t = decltype(bind_work(std::declval<Work>()...));

/// Whether nothing is left of bound work once it has been called.
template <class Bound>
inline constexpr bool spent_by_call = false;
template <class T>
inline constexpr bool spent_by_call<ready_work<task<T>>> = true;
template <class Function, class... Kept>
inline constexpr bool spent_by_call<call_work<Function*, Kept...>> =
    std::conjunction_v<std::bool_constant<Kept::spent_by_call>...>;

/// What bound work gives.
template <class Bound>
using result_of = typename decltype(std::declval<Bound&>()())::value_type;

/// Implements `task_block::start`. The callable is called here, so it runs as part of the task.
template <class Bound>
WEFT_HOT void start_work(task_block& block, Bound& work,
                         result_slot<result_of<Bound>>& result) noexcept {
  frame_link* frame;
  try {
    auto made = work();
    frame = &attach(made, block, nullptr, result);
  } catch (...) {
    record_exception(block, nullptr);
    block.host().next_step = step::finish;
    return;
  }
  frame->handle().resume();
}

}  // namespace weft::detail
