#pragma once

#include <algorithm>
#include <chrono>
#include <weft/detail/base/atomics.hpp>
#include <weft/time/sleep.hpp>

namespace weft {

/// Paces a loop that polls what cannot be awaited: it spins, then yields, then sleeps ever longer.
class poll_backoff {
  /// 126 pause instructions in all: a few microseconds, for a thread that is about to act.
  static constexpr unsigned spin_rounds = 6;
  /// Yields are cheap next to a sleep, and enough if another task is what is being waited for.
  static constexpr unsigned yield_rounds = 16;
  /// A shorter sleep would cost more to wake from than it lasts.
  static constexpr detail::nanoseconds first_sleep = 50 * detail::microsecond;
  /// An idle poll then costs next to nothing, and a person does not notice its delay.
  static constexpr detail::nanoseconds default_longest = 10 * detail::millisecond;

  class pause_operation final : public detail::sleep_operation {
   public:
    pause_operation(unsigned spins, detail::nanoseconds span) noexcept
        : sleep_operation(detail::expiry(std::chrono::nanoseconds(span))), spins_(spins) {}

    bool start(detail::worker& self) noexcept {
      for (unsigned spin = 0; spin < spins_; ++spin) detail::cpu_pause();
      return spins_ > 0 || sleep_operation::start(self);
    }

   private:
    unsigned spins_;
  };

 public:
  /// Sleeps double from 50 us up to 10 ms.
  poll_backoff() = default;

  /// Sleeps double up to `longest`. With zero it never does more than yield.
  template <class Rep, class Period>
  explicit poll_backoff(std::chrono::duration<Rep, Period> longest) noexcept
      : longest_(detail::saturate(longest)) {}

  /// Waits a little longer than the last time. Cancelling ends it at once.
  [[nodiscard("await it")]] pause_operation wait() noexcept {
    if (rounds_ < spin_rounds + yield_rounds) {
      ++rounds_;
      return {rounds_ <= spin_rounds ? 1U << rounds_ : 0, 0};
    }
    sleep_ = std::min(std::max(detail::after(sleep_, sleep_), first_sleep), longest_);
    return {0, sleep_};
  }

  /// Goes back to spinning. Call it when the poll has found something.
  void reset() noexcept {
    rounds_ = 0;
    sleep_ = 0;
  }

 private:
  unsigned rounds_ = 0;
  detail::nanoseconds sleep_ = 0;
  detail::nanoseconds longest_ = default_longest;
};

}  // namespace weft
