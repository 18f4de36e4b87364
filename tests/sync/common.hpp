// What the tests of channels, select and locks share.

#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>
#include <weft/weft.hpp>

#include "support/test.hpp"

namespace sync_test {

using namespace std::chrono_literals;
using weft::attempt;
using weft::errc;
using weft::task;
using weft::with_timeout;

inline weft::options on(unsigned workers, bool scatter = false) {
  weft::options chosen{.workers = workers, .pin = false};
  chosen.knobs.scatter = scatter;
  return chosen;
}

/// One, two and eight workers, and the last two again with a migration at every turn.
inline std::vector<weft::options> all_layouts() {
  return {on(1), on(2), on(8), on(2, true), on(8, true)};
}

/// Runs a test on one worker, where the order of events is known.
template <class Body>
void run_alone(Body body) {
  weft::run(on(1), body);
}

/// On one worker: lets the other tasks run until they wait.
inline task<> settle() {
  for (int round = 0; round < 8; ++round) co_await weft::sleep(0s);
}

inline task<> join_all(std::vector<weft::join_handle<>>& handles) {
  for (weft::join_handle<>& handle : handles) co_await handle;
}

/// Waits for a task, and tells whether it ended by cancellation.
inline task<bool> ends_cancelled(weft::join_handle<>& handle) {
  const weft::result<> ended = co_await attempt(handle);
  co_return ended.error() == std::errc::operation_canceled;
}

template <class Action>
bool is_misuse(Action action) {
  try {
    static_cast<void>(action());
  } catch (const std::logic_error&) {
    return true;
  }
  return false;
}

}  // namespace sync_test
