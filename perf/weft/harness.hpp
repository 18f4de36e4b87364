#pragma once

#include "support/meter.hpp"

#include <weft/weft.hpp>

namespace perf {

using namespace std::chrono_literals;

/// Default options, but for the number of workers.
inline weft::options options_for(const arguments& given) {
  weft::options chosen;
  chosen.workers = static_cast<decltype(chosen.workers)>(given.number("workers"));
  if (given.has("pin")) chosen.pin = given.number("pin") != 0;
  return chosen;
}

/// Turns a task into an entry of a `workload_table`.
inline auto on_executor(weft::task<> (*workload)(const arguments&)) {
  return [workload](const arguments& given) {
    weft::run(options_for(given), [&] { return workload(given); });
  };
}

/// Spawns `work(index)` for each index below `count` in one scope, and waits for them.
template <class Work>
weft::task<> spawn_each(std::size_t count, Work work) {
  co_await weft::with_scope([&](weft::scope& children) -> weft::task<> {
    for (std::size_t index = 0; index < count; ++index) children.spawn(work, index);
    co_return;
  });
}

/// Times `tasks` tasks that share `ops` operations. `work(count)` is a task that does `count`.
template <class Work>
weft::task<> share_between_tasks(const arguments& given, Work work) {
  const std::size_t tasks = given.number("tasks");
  const std::size_t each = given.number("ops") / tasks;
  for (meter timing(given, tasks * each); timing.next();) {
    std::atomic<std::size_t> finished = 0;
    co_await spawn_each(tasks, [&](std::size_t) -> weft::task<> {
      co_await work(each);
      ++finished;
    });
    check(finished == tasks, "every task finished");
  }
}

inline weft::task<std::size_t> identity(std::size_t value) { co_return value; }

}  // namespace perf
