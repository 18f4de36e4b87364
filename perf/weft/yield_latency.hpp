#pragma once

#include "harness.hpp"

#include <span>

namespace perf {

/// Reports the time from giving way to resuming, among `tasks` ready tasks. Each task makes a
/// `Way`, whose `wait()` it awaits.
template <class Way>
weft::task<> yield_latency(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  const std::size_t each = given.number("samples") / tasks;
  std::vector<std::int64_t> delays(tasks * each, -1);
  co_await spawn_each(tasks, [&](std::size_t task) -> weft::task<> {
    // The first and last turns keep the start and end of other tasks out of the samples.
    co_await weft::yield();
    Way way;
    for (std::int64_t& delay : std::span(delays).subspan(task * each, each)) {
      const std::int64_t start = now_ns();
      co_await way.wait();
      delay = now_ns() - start;
    }
    co_await weft::yield();
  });
  check(std::ranges::min(delays) >= 0, "every task finished");
  report_distribution(std::move(delays));
}

}  // namespace perf
