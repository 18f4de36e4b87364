// What the stuck-worker workloads share.
#pragma once

#include "harness.hpp"

#include <thread>

namespace perf {

/// Holds this worker for `hog_ms`, computing or in a blocking call.
inline weft::task<> hog(const arguments* given) {
  const std::chrono::milliseconds length(given->number("hog_ms"));
  if (given->text("hog") == "compute")
    compute_for(length);
  else
    std::this_thread::sleep_for(length);
  co_return;
}

/// Under steady load, a tiny task runs all the time. It lasts as long as the executor.
inline void start_load(const arguments& given) {
  if (given.text("load") != "steady") return;
  weft::spawn([]() -> weft::task<> {
    for (;;) co_await weft::sleep(500us);
  }).detach();
}

}  // namespace perf
