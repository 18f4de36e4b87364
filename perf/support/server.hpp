#pragma once

#include "support/counters.hpp"
#include "support/program.hpp"

#include <thread>
#include <utility>

namespace perf {

/// The size of a request that carries its own cost, and of a datagram.
inline constexpr std::size_t small_message = 64;

/// Says that a server is listening on `port`. When standard input ends, prints the totals, with
/// whatever `own_figures` gives, and ends the program.
inline void announce(unsigned port, std::function<figures()> own_figures = {}) {
  report({{"port", port}});
  std::thread([own_figures = std::move(own_figures)] {
    const counts start = read_counts();
    while (std::getchar() != EOF) {
    }
    const counts end = read_counts();
    figures line = own_figures ? own_figures() : figures();
    if (counters_linked) {
      line["total_allocs"] = end.allocations - start.allocations;
      line["total_syscalls"] = end.system_calls - start.system_calls;
    }
    report(line);
    std::_Exit(0);
  }).detach();
}

}  // namespace perf
