#pragma once

#include <chrono>
#include <weft/detail/base/time.hpp>
#include <weft/detail/os/clock.hpp>

namespace weft {

/// The clock of all deadlines. It is `std::chrono::steady_clock`, with the same time points, except
/// that in a simulation it shows virtual time.
struct clock {
  using duration = std::chrono::steady_clock::duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::steady_clock::time_point;
  static constexpr bool is_steady = true;

  static time_point now() noexcept { return time_point(duration(detail::now())); }
};

namespace detail {

template <class Duration>
using steady_time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// A deadline, or a span that starts when it is first needed: a clock read costs more than most
/// operations that never have to wait.
class expiry {
 public:
  template <class Rep, class Period>
  WEFT_HOT explicit expiry(std::chrono::duration<Rep, Period> span) noexcept
      : time_(saturate(span)), relative_(true) {}
  template <class Duration>
  explicit expiry(steady_time<Duration> moment) noexcept
      : time_(saturate(moment.time_since_epoch())), relative_(false) {}

  nanoseconds deadline() noexcept {
    if (relative_ && time_ != 0) time_ = after(now(), time_);
    relative_ = false;
    return time_;
  }

  bool has_passed() noexcept {
    if (time_ == 0) return true;
    const bool fresh = relative_;
    const nanoseconds moment = deadline();
    return !fresh && moment <= now();
  }

 private:
  nanoseconds time_;
  bool relative_;
};

}  // namespace detail
}  // namespace weft
