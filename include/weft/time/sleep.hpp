#pragma once

#include <chrono>
#include <string>
#include <weft/core/selectable.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/time/clock.hpp>

namespace weft {

namespace detail {

inline std::string describe_deadline(nanoseconds deadline) {
  if (deadline == never) return "for ever";
  return format("for {:.3f} s more", {static_cast<double>(deadline - now()) / second});
}

class sleep_operation : public selectable {
 public:
  static constexpr bool has_alarm = true;

  explicit sleep_operation(expiry end) noexcept : end_(end) {}

  bool start(worker& self) noexcept {
    if (!sleep_operation::try_now(self)) return false;
    self.budget.set(0);
    self.next_step = step::yield_after_service;
    return true;
  }

  bool withdraw(worker& /*self*/) noexcept override { return true; }
  timer* alarm() noexcept override { return &timer_; }
  std::string describe() const override { return "sleep " + describe_deadline(timer_.deadline); }
  std::int16_t outcome() noexcept { return timer_.fired ? std::int16_t{0} : status; }
  void value() const noexcept {}

  bool try_now(worker& /*self*/) noexcept override {
    const bool passed = end_.has_passed();
    timer_.deadline = end_.deadline();
    return passed;
  }
  bool enlist(worker& /*self*/) noexcept override { return true; }
  removal delist(worker& /*self*/) noexcept override { return removal::lost; }

 private:
  expiry end_;
  timer timer_;
};

}  // namespace detail

/// Waits for at least `span`, of any unit and size. With zero or less it is a yield that lets due
/// timers and finished I/O run first. A `select` arm. Cancelling ends it at once.
template <class Rep, class Period>
[[nodiscard("await it")]] auto sleep(std::chrono::duration<Rep, Period> span) {
  return detail::final_arm<detail::sleep_operation>(detail::expiry(span));
}

/// The same, until `clock` shows `moment`.
template <class Duration>
[[nodiscard("await it")]] auto sleep_until(detail::steady_time<Duration> moment) {
  return detail::final_arm<detail::sleep_operation>(detail::expiry(moment));
}

}  // namespace weft
