#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/core/blocking_pool.hpp>
#include <weft/core/executor.hpp>

namespace weft {

namespace detail {

/// A plain function with its arguments, which are kept as those of work are, and then its result.
template <class Function, class... Kept>
class blocking_call final : public blocking_job {
  template <bool Movable>
  using traits =
      std::invoke_result<Function&, decltype(std::declval<Kept&>().template pass<Movable>())...>;
  static constexpr bool movable = requires { typename traits<true>::type; };
  static_assert(
      requires { typename traits<movable>::type; },
      "weft: blocking takes a plain function, followed by arguments that fit it");

 public:
  using value_type = std::remove_cv_t<typename traits<movable>::type>;
  static_assert(!is_task<value_type> && !is_operation<value_type>,
                "weft: blocking is for plain functions; await or spawn a task instead");

  template <class Given, class... Args>
  blocking_call(std::in_place_t /*tag*/, Given&& function, Args&&... args)
      : function_(std::forward<Given>(function)), arguments_(std::forward<Args>(args)...) {}

  void run() noexcept override {
    const auto call = [this](Kept&... kept) -> value_type {
      return std::invoke(function_, kept.template pass<movable>()...);
    };
    try {
      if constexpr (std::is_void_v<value_type>) {
        std::apply(call, arguments_);
      } else {
        result_.emplace(std::apply(call, arguments_));
      }
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  value_type take() {
    if (error_) std::rethrow_exception(error_);
    return result_.take();
  }

 private:
  Function function_;
  [[no_unique_address]] std::tuple<Kept...> arguments_;
  [[no_unique_address]] slot<value_type> result_;
  std::exception_ptr error_;
};

/// The job lives in the awaiting frame, or on the heap if it is `Abandonable`. Then a cancel
/// returns at once and the call runs on, so it must borrow nothing. The executor's destructor waits
/// for it.
template <class Call, bool Abandonable>
class blocking_operation final : public operation {
 public:
  explicit blocking_operation(Call&& call) {
    if constexpr (Abandonable) {
      job_ = std::make_unique<Call>(std::move(call));
    } else {
      job_.emplace(std::move(call));
    }
  }

  bool start(worker& self) noexcept {
    const int refusal = blocking_pool_of(self).submit(*job_, *this);
    status = static_cast<std::int16_t>(refusal);
    return refusal != 0;
  }

  bool withdraw(worker& self) noexcept override {
    const blocking_pool::recall answer = blocking_pool_of(self).withdraw(*job_, Abandonable);
    if constexpr (Abandonable) {
      if (answer == blocking_pool::recall::abandoned) std::ignore = job_.release();
    }
    return answer != blocking_pool::recall::too_late;
  }

  std::string describe() const override {
    return status > 0 ? "starting a thread for a blocking call" : "a blocking call";
  }

  typename Call::value_type value() { return job_->take(); }

 private:
  std::conditional_t<Abandonable, std::unique_ptr<Call>, slot<Call>> job_;
};

template <bool Abandonable, std::size_t... Index, class Function, class... Args>
auto bind_blocking(std::index_sequence<Index...> /*indices*/, Function&& function, Args&&... args) {
  using plain = std::decay_t<Function>;
  using call = blocking_call<plain, kept_argument<Args, parameter_t<plain, Index>>...>;
  return blocking_operation<call, Abandonable>(
      call(std::in_place, std::forward<Function>(function), std::forward<Args>(args)...));
}

template <bool Abandonable, class Function, class... Args>
auto make_blocking(Function&& function, Args&&... args) {
  refuse_unsafe_temporaries<Function, Args...>();
  return bind_blocking<Abandonable>(std::index_sequence_for<Args...>{},
                                    unwrap(std::forward<Function>(function)),
                                    unwrap(std::forward<Args>(args))...);
}

}  // namespace detail

/// Calls a plain function on a thread that is no worker, and gives its result or rethrows its
/// exception. The function and the arguments are copied or moved, as for work; `std::ref` lends.
///
/// At most `options::blocking_threads` calls run at once, and the rest wait in order. If the system
/// refuses a thread, it fails with that error and the function is not called. Cancelling removes a
/// call that has not started. It waits for one that has and gives its result, so the function may
/// use the task's locals.
template <class Function, class... Args>
[[nodiscard("await it")]] auto blocking(Function&& function, Args&&... args) {
  return detail::make_blocking<false>(std::forward<Function>(function),
                                      std::forward<Args>(args)...);
}

}  // namespace weft
