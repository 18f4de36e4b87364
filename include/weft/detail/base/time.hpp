#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <limits>

namespace weft::detail {

/// A span of time, or a moment on the monotonic clock.
using nanoseconds = std::int64_t;

inline constexpr nanoseconds never = std::numeric_limits<nanoseconds>::max();
inline constexpr nanoseconds microsecond = 1'000;
inline constexpr nanoseconds millisecond = 1'000'000;
inline constexpr nanoseconds second = 1'000'000'000;

/// Converts any duration, rounding up, into the range from 0 to `never`. Not-a-number gives 0.
template <class Rep, class Period>
constexpr nanoseconds saturate(std::chrono::duration<Rep, Period> span) noexcept {
  const double rough = std::chrono::duration<double, std::nano>(span).count();
  if (!(rough > 0)) return 0;
  if (rough >= 9e18) return never;
  if constexpr (std::ratio_divide<Period, std::nano>::den == 1) {
    return std::chrono::ceil<std::chrono::nanoseconds>(span).count();
  } else {
    return static_cast<nanoseconds>(rough) + 1;  // An exact conversion could overflow on the way.
  }
}

/// The moment `span` after `start`, where neither is negative.
constexpr nanoseconds after(nanoseconds start, nanoseconds span) noexcept {
  return span >= never - start ? never : start + span;
}

constexpr timespec to_timespec(nanoseconds span) noexcept { return {span / second, span % second}; }

}  // namespace weft::detail
