#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// Under forced migration each turn of each task wakes a thread, so there are fewer.
int many() { return weft::detail::default_knobs.scatter ? 5'000 : 100'000; }

/// Each level is a child task, of every kind in turn.
task<> descend(int levels, std::atomic<int>& alive, flag& bottom, bool fails) {
  const counted held(alive);
  if (levels == 0) {
    bottom.set();
    if (fails) throw std::runtime_error("bottom");
    co_await forever();
  }
  task<> deeper = descend(levels - 1, alive, bottom, fails);
  if (levels % 3 == 0) {
    co_await weft::with_timeout(1h, std::move(deeper));
  } else if (levels % 3 == 1) {
    co_await weft::when_all(std::move(deeper));
  } else {
    co_await weft::race(std::move(deeper));
  }
}

}  // namespace

TEST_CASE("100,000 nested tasks are cancelled or unwound on bounded stack") {
  const bool fails = GENERATE(false, true);
  std::atomic<int> alive = 0;
  flag bottom;
  weft::executor ex({.workers = 2});
  auto handle = ex.spawn(ending_of(descend(many(), alive, bottom, fails)));
  bottom.block();
  if (!fails) handle.cancel();
  CHECK(handle.get() == (fails ? "bottom" : "cancelled"));
  CHECK(alive == 0);
}

TEST_CASE("100,000 siblings are cancelled from outside, or by one that fails") {
  const bool fails = GENERATE(false, true);
  std::atomic<int> alive = 0;
  std::atomic<int> started = 0;
  flag all_started;
  const auto sibling = [&]() -> task<> {
    const counted held(alive);
    if (++started == many()) {
      all_started.set();
      if (fails) throw std::runtime_error("last");
    }
    co_await weft::sleep(1h);
  };
  std::vector<task<>> siblings(static_cast<std::size_t>(many()));
  for (task<>& each : siblings) each = sibling();
  weft::executor ex({.workers = 2});
  auto handle = ex.spawn(ending_of(weft::when_all(siblings)));
  all_started.block();
  if (!fails) handle.cancel();
  CHECK(handle.get() == (fails ? "last" : "cancelled"));
  CHECK(alive == 0);
}
