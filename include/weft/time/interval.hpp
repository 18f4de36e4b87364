#pragma once

#include <chrono>
#include <stdexcept>
#include <weft/time/sleep.hpp>

namespace weft {

/// Ticks at whole periods from when it was made, the first after one period. It does not drift.
/// After a delay one tick comes at once, and the others that were missed are skipped. One task at a
/// time may use it.
class interval {
  class tick_operation final : public detail::sleep_operation {
   public:
    explicit tick_operation(interval& source) noexcept
        : sleep_operation(detail::expiry(source.next_tick())), source_(source) {}

    /// Only a tick that happened gets here.
    void value() const noexcept { source_.advance(); }

   private:
    interval& source_;
  };

 public:
  /// Throws `std::invalid_argument` unless `span` is above zero.
  template <class Rep, class Period>
  explicit interval(std::chrono::duration<Rep, Period> span) : period_(detail::saturate(span)) {
    if (period_ == 0) throw std::invalid_argument("weft: an interval's period must be above zero");
    reset();
  }

  /// Waits for the next tick. A `select` arm. If it loses or is cancelled, that tick is still due.
  [[nodiscard("await it")]] tick_operation tick() noexcept { return tick_operation(*this); }

  /// Starts again: the next tick is one period from now.
  void reset() noexcept { next_ = detail::after(detail::now(), period_); }

  /// The span between ticks, rounded up to nanoseconds.
  clock::duration period() const noexcept { return clock::duration(period_); }

  /// When the next tick is due, which may have passed.
  clock::time_point next_tick() const noexcept { return clock::time_point(clock::duration(next_)); }

 private:
  void advance() noexcept {
    const detail::nanoseconds time = detail::now();
    if (time >= next_) next_ = detail::after(time - (time - next_) % period_, period_);
  }

  detail::nanoseconds period_;
  detail::nanoseconds next_ = 0;
};

}  // namespace weft
