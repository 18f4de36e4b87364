#pragma once

#include <chrono>
#include <string>
#include <thread>
#include <weft/weft.hpp>

#include "support/tasks.hpp"

namespace weft_test {

using namespace std::chrono_literals;

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Blocks until `condition()` holds. The watchdog ends a wait in vain.
template <class Condition>
void eventually(Condition condition) {
  while (!condition()) std::this_thread::sleep_for(500us);
}

/// The first dump that holds `part`.
inline std::string dump_with(const weft::executor& ex, const std::string& part) {
  std::string dump;
  eventually([&] { return has(dump = ex.dump(), part); });
  return dump;
}

/// The dump, once there are exactly that many tasks and all of them wait.
inline std::string dump_of_waiting(const weft::executor& ex, int count) {
  return dump_with(ex, "0 running, 0 ready, " + std::to_string(count) + " waiting");
}

/// How a line of a test file appears in an output.
inline std::string line(int number) { return "_test.cpp:" + std::to_string(number) + " in "; }

/// Options under which nothing is reported.
inline weft::options quiet(unsigned workers) {
  return {.workers = workers, .stall_threshold = 0s, .deadlock_delay = 0s};
}

}  // namespace weft_test
