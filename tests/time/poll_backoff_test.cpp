#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

TEST_CASE("polling lets the only worker run the task that it waits for") {
  flag ready;
  const auto poll = [&]() -> task<> {
    for (weft::poll_backoff backoff; !ready;) co_await backoff.wait();
  };
  const auto later = [&]() -> task<> {
    co_await weft::sleep(2ms);
    ready.set();
  };
  weft::run({.workers = 1}, weft::when_all(poll, later));
  CHECK(ready);
}

TEST_CASE("a backoff's sleeps start late, double up to the longest, and end with a reset") {
  const weft::detail::nanoseconds frozen = 0;
  weft::executor ex({.workers = 1});
  weft::poll_backoff backoff(300us);
  const auto next_sleep = [&] {
    weft::detail::virtual_time = &frozen;
    auto pause = backoff.wait();
    pause.try_now(*ex.pool().workers[0]);
    weft::detail::virtual_time = nullptr;
    return pause.alarm()->deadline / 1000;
  };
  for (int cycle = 0; cycle < 2; ++cycle) {
    int rounds = 0;
    std::vector<std::int64_t> sleeps{0};
    for (; sleeps[0] == 0; ++rounds) sleeps[0] = next_sleep();
    while (sleeps.size() < 5) sleeps.push_back(next_sleep());
    CHECK(rounds > 10);
    CHECK(sleeps == std::vector<std::int64_t>{50, 100, 200, 300, 300});
    backoff.reset();
  }
}

TEST_CASE("a timeout ends a poll, even one that never gets past spinning") {
  const bool resets = GENERATE(false, true);
  const auto poll = [&]() -> task<> {
    for (weft::poll_backoff backoff;;) {
      co_await backoff.wait();
      if (resets) backoff.reset();
    }
  };
  CHECK_THROWS_WITH(weft::run({.workers = 1}, weft::with_timeout(2ms, poll)), contains("deadline"));
}
