// Counts of allocations and system calls, in programs that link counters.cpp.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace perf {

/// Each thread counts in a slot of its own, so that counting adds no locked instruction.
struct alignas(64) thread_counts {
  std::atomic<std::uint64_t> allocations{0};
  std::atomic<std::uint64_t> system_calls{0};
};

inline constexpr std::size_t counted_threads = 1024;
inline constinit std::array<thread_counts, counted_threads> counts_by_thread{};
inline constinit bool counters_linked = false;

struct counts {
  double allocations = 0;
  double system_calls = 0;
};

/// The totals of all threads so far.
inline counts read_counts() {
  counts total;
  for (const thread_counts& slot : counts_by_thread) {
    total.allocations += static_cast<double>(slot.allocations.load(std::memory_order_relaxed));
    total.system_calls += static_cast<double>(slot.system_calls.load(std::memory_order_relaxed));
  }
  return total;
}

}  // namespace perf
