#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <utility>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

/// While set, this thread runs on the time that it points to.
WEFT_PROCESS_WIDE inline thread_local const nanoseconds* virtual_time = nullptr;

/// If set too, each read first calls it, so that a loop that polls the clock can see time pass.
WEFT_PROCESS_WIDE inline thread_local void (*on_virtual_read)() noexcept = nullptr;

/// Every clock read in the library. Not inlined, so no coroutine keeps a thread-local's address.
[[gnu::noinline]] inline nanoseconds now() noexcept {
  if (virtual_time != nullptr) [[unlikely]] {
    if (on_virtual_read != nullptr) on_virtual_read();
    return *virtual_time;
  }
  timespec time;
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

/// Tells the time that a thread has used from the time that the system gave to other threads.
class usage_meter {
 public:
  /// How much of the last `span` the calling thread spent running or in blocking calls. It may err
  /// upwards, by what was used between the previous call and the start of `span`.
  nanoseconds used_of(nanoseconds span) noexcept {
    timespec time;
    rusage usage;
    if (virtual_time != nullptr || ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) != 0 ||
        ::getrusage(RUSAGE_THREAD, &usage) != 0)
      return span;
    const nanoseconds total = time.tv_sec * second + time.tv_nsec;
    const nanoseconds ran = total - std::exchange(total_, total);
    const bool blocked = std::exchange(blocks_, usage.ru_nvcsw) != usage.ru_nvcsw;
    return blocked ? span : std::min(span, ran);
  }

 private:
  nanoseconds total_ = 0;
  long blocks_ = 0;
};

}  // namespace weft::detail
