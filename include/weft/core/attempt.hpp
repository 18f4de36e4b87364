#pragma once

#include <system_error>
#include <utility>
#include <weft/core/result.hpp>
#include <weft/core/work.hpp>

namespace weft {

namespace detail {

template <class Inner>
class attempted final : public operation_wrapper<Inner> {
 public:
  using operation_wrapper<Inner>::operation_wrapper;

  WEFT_HOT bool start(worker& self) {
    try {
      return operation_wrapper<Inner>::start(self);
    } catch (const std::system_error& error) {
      thrown_ = error.code();
      return true;
    }
  }

  /// It asks only once, as a cancel from another thread can change the answer.
  WEFT_HOT std::int16_t outcome() noexcept {
    if (thrown_) return 0;
    this->status = this->inner_.outcome();
    return this->status == wait::aborted ? wait::aborted : 0;
  }

  WEFT_HOT result<value_of<Inner>> value() {
    if (thrown_) return unexpected(*thrown_);
    if (this->status != 0) return unexpected(error_of(this->status));
    try {
      return as_element([this]() -> decltype(auto) { return this->inner_.value(); });
    } catch (const std::system_error& error) {
      return unexpected(error.code());
    }
  }

 private:
  std::optional<std::error_code> thrown_;
};

template <class Bound>
task<result<result_of<Bound>>> attempt_work(Bound work) {
  try {
    if constexpr (std::is_void_v<result_of<Bound>>) {
      co_await work();
      co_return {};
    } else {
      co_return element_t<result_of<Bound>>(co_await work());
    }
  } catch (const std::system_error& error) {
    co_return unexpected(error.code());
  }
}

}  // namespace detail

/// Awaits an operation or work, and gives a `result` in place of a `std::system_error`. For the
/// library's operations no exception is thrown on the way. Cancellation and all other exceptions
/// pass through.
template <class Work, class... Args>
[[nodiscard("await it")]] WEFT_HOT auto attempt(Work&& work, Args&&... args) {
  using namespace detail;
  if constexpr (sizeof...(Args) == 0 && (is_operation<Work> || makes_operation<Work>)) {
    using inner = decltype(take_over(std::forward<Work>(work)));
    return attempted<inner>(take_over(std::forward<Work>(work)));
  } else {
    return attempt_work(bind_awaited(std::forward<Work>(work), std::forward<Args>(args)...));
  }
}

}  // namespace weft
