#pragma once

#include <ctime>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

/// While set, this thread runs on the time that it points to.
WEFT_PROCESS_WIDE inline thread_local const nanoseconds* virtual_time = nullptr;

/// Every clock read in the library. Not inlined, so no coroutine keeps a thread-local's address.
[[gnu::noinline]] inline nanoseconds now() noexcept {
  if (virtual_time != nullptr) [[unlikely]]
    return *virtual_time;
  timespec time;
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

}  // namespace weft::detail
