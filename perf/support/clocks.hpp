#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace perf {

/// The reading of a POSIX clock, in nanoseconds.
inline std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec;
}

inline std::int64_t now_ns() { return read_clock(CLOCK_MONOTONIC); }

/// The one clock that every language can share between processes.
inline std::int64_t calendar_ns() { return read_clock(CLOCK_REALTIME); }

/// Keeps this thread busy for `length`.
inline void compute_for(std::chrono::nanoseconds length) {
  const std::int64_t end = now_ns() + length.count();
  while (now_ns() < end) {
  }
}

}  // namespace perf
