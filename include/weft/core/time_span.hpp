#pragma once

#include <chrono>
#include <weft/detail/base/time.hpp>

namespace weft {

/// A duration among options. It takes any unit and size, as `sleep` does, whereas plain nanoseconds
/// would refuse `0.5s` and overflow on `std::chrono::hours::max()`.
struct time_span : std::chrono::nanoseconds {
  constexpr time_span() noexcept : std::chrono::nanoseconds(0) {}

  template <class Rep, class Period>
  constexpr time_span(std::chrono::duration<Rep, Period> span) noexcept
      : std::chrono::nanoseconds(
            span.count() > 0 ? detail::saturate(span)
                             : -detail::saturate(-std::chrono::duration<double, Period>(span))) {}
};

}  // namespace weft
