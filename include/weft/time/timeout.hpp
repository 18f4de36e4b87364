#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <weft/core/nursery.hpp>
#include <weft/time/clock.hpp>

namespace weft {

namespace detail {

/// Interrupts an operation at a deadline. No timer is armed unless the operation parks.
template <class Inner>
class timed final : public operation_wrapper<Inner> {
  using base = operation_wrapper<Inner>;

 public:
  static constexpr bool has_alarm = true;

  WEFT_HOT timed(expiry end, Inner&& inner) : base(std::move(inner)), end_(end) {}

  void bequeath(const context* inherited) noexcept { outer_ = inherited; }

  WEFT_HOT bool start(worker& self) {
    if constexpr (Inner::has_children) pass_deadline_down();
    if (base::start(self)) return true;
    set_timer();
    return false;
  }

  /// In place of `start`, when it is awaited directly and holds work.
  WEFT_HOT bool call_children(worker& self) noexcept
    requires is_plain_work<Inner>
  {
    pass_deadline_down();
    set_timer();
    this->inner_.task = this->task;
    return this->inner_.call_child(self, timer_);
  }

  timer* alarm() noexcept override {
    timer* inner = this->inner_.alarm();
    return inner != nullptr && inner->deadline <= timer_.deadline ? inner : &timer_;
  }

  std::string describe() const override {
    return Inner::has_children && timer_.fired ? "work under a timeout" : base::describe();
  }

  WEFT_HOT std::int16_t outcome() noexcept {
    const std::int16_t ended = this->inner_.outcome();
    if (ended != wait::aborted || !timer_.fired || this->task->is_cancelled()) return ended;
    return status_of(errc::deadline);
  }

 private:
  struct no_context {};

  WEFT_HOT void pass_deadline_down() noexcept {
    if (const context* outer = outer_ != nullptr ? outer_ : this->task->inherited)
      context_ = *outer;
    context_.deadline = std::min(context_.deadline, end_.deadline());
    base::bequeath(&context_);
  }

  WEFT_HOT void set_timer() noexcept {
    timer_.deadline = end_.deadline();
    timer_.is_timeout = true;
  }

  expiry end_;
  timer timer_;
  const context* outer_ = nullptr;
  [[no_unique_address]] std::conditional_t<Inner::has_children, context, no_context> context_;
};

template <class... Work>
WEFT_HOT auto make_timed(expiry end, Work&&... work) {
  using inner = decltype(to_operation(std::forward<Work>(work)...));
  return timed<inner>(end, to_operation(std::forward<Work>(work)...));
}

}  // namespace detail

/// Awaits an operation or work. After `span` it cancels that, waits for it, and fails with
/// `errc::deadline`, unless it finished after all: a result is never dropped. A zero timeout tries
/// once. Timeouts nest.
template <class Rep, class Period, class... Work>
[[nodiscard("await it")]] WEFT_HOT auto with_timeout(std::chrono::duration<Rep, Period> span,
                                                     Work&&... work) {
  return detail::make_timed(detail::expiry(span), std::forward<Work>(work)...);
}

/// The same, until `clock` shows `moment`.
template <class Duration, class... Work>
[[nodiscard("await it")]] WEFT_HOT auto with_deadline(detail::steady_time<Duration> moment,
                                                      Work&&... work) {
  return detail::make_timed(detail::expiry(moment), std::forward<Work>(work)...);
}

/// The nearest deadline of the timeouts around the calling task, if there is one.
inline std::optional<clock::time_point> this_deadline() noexcept {
  const detail::task_block* task = detail::current_task();
  const detail::context* inherited = task != nullptr ? task->inherited : nullptr;
  if (inherited == nullptr || inherited->deadline == detail::never) return std::nullopt;
  return clock::time_point(clock::duration(inherited->deadline));
}

}  // namespace weft
