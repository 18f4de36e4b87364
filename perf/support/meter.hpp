#pragma once

#include "support/clocks.hpp"
#include "support/counters.hpp"
#include "support/program.hpp"

#include <utility>

namespace perf {

/// Times batches of operations: `for (meter timing(given, operations); timing.next();) batch();`.
/// The first batch warms up, and more follow until `ms` have passed. It then reports the cost of
/// one operation.
class meter {
 public:
  meter(const arguments& given, std::size_t operations_per_batch)
      : length_ns_(static_cast<std::int64_t>(given.number("ms")) * 1'000'000),
        operations_per_batch_(operations_per_batch) {}

  /// Ends a batch, and says whether to run another.
  bool next() {
    if (batches_ == 1) end_ns_ = now_ns() + length_ns_;
    if (batches_ > 1) {
      add_batch();
      if (now_ns() >= end_ns_) {
        report_per_operation();
        return false;
      }
    }
    ++batches_;
    exclude_setup();
    return true;
  }

  /// Leaves what this batch has done so far out of the figures.
  void exclude_setup() {
    start_counts_ = read_counts();
    start_cpu_ns_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    start_ns_ = now_ns();
  }

 private:
  void add_batch() {
    totals_["ns"] += static_cast<double>(now_ns() - start_ns_);
    totals_["cpu_ns"] += static_cast<double>(read_clock(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns_);
    if (!counters_linked) return;
    const counts end = read_counts();
    totals_["allocs"] += end.allocations - start_counts_.allocations;
    totals_["syscalls"] += end.system_calls - start_counts_.system_calls;
  }

  void report_per_operation() {
    const auto operations = static_cast<double>((batches_ - 1) * operations_per_batch_);
    for (auto& [name, total] : totals_) total /= operations;
    report(totals_);
  }

  std::int64_t length_ns_;
  std::size_t operations_per_batch_;
  std::size_t batches_ = 0;
  std::int64_t end_ns_ = 0;
  std::int64_t start_ns_ = 0;
  std::int64_t start_cpu_ns_ = 0;
  counts start_counts_;
  figures totals_;
};

/// The sum of 0, 1, ..., `count` - 1, which many workloads check their results against.
constexpr std::size_t sum_below(std::size_t count) { return count * (count - 1) / 2; }

constexpr std::size_t fibonacci(std::size_t index) {
  std::size_t current = 0;
  for (std::size_t next = 1; index > 0; --index) current = std::exchange(next, current + next);
  return current;
}

/// How many calls the doubly recursive Fibonacci function makes.
constexpr std::size_t fibonacci_calls(std::size_t index) { return 2 * fibonacci(index + 1) - 1; }

}  // namespace perf
