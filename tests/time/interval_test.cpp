#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::interval;

TEST_CASE("ticks are never early and stay on their grid") {
  weft::run([]() -> task<> {
    const auto before = weft::clock::now();
    interval every(300us);
    const auto first = every.next_tick();
    EXPECT(first >= before + 300us && every.period() == 300us);
    for (int round = 0; round < 10; ++round) {
      const auto due = every.next_tick();
      co_await every.tick();
      EXPECT(weft::clock::now() >= due && every.next_tick() > due);
      EXPECT((every.next_tick() - first) % 300us == 0s);
    }
  });
}

TEST_CASE("missed ticks are skipped") {
  weft::run([]() -> task<> {
    interval every(100us);
    co_await weft::sleep(2ms);
    const auto late = weft::clock::now();
    const auto won = co_await weft::select(every.tick(), weft::otherwise);
    EXPECT(won.index() == 0 && every.next_tick() > late);
    EXPECT(every.next_tick() <= weft::clock::now() + 100us);
  });
}

TEST_CASE("a tick that loses or times out is still due") {
  weft::run([]() -> task<> {
    interval soon(1ns);
    interval distant(1h);
    const auto due = std::pair(soon.next_tick(), distant.next_tick());
    const auto ready = co_await weft::select_biased(weft::sleep(0s), soon.tick());
    const auto waited = co_await weft::select(weft::sleep(100us), distant.tick());
    const auto timed = co_await weft::attempt(weft::with_timeout(100us, distant.tick()));
    EXPECT(ready.index() == 0 && waited.index() == 0 && !timed);
    EXPECT(due == std::pair(soon.next_tick(), distant.next_tick()));

    interval brief(500us);
    const auto first = brief.next_tick();
    const auto won = co_await weft::select(distant.tick(), brief.tick());
    EXPECT(won.index() == 1 && brief.next_tick() > first);
    distant.reset();
    EXPECT(distant.next_tick() > due.second);
  });
}

TEST_CASE("an interval's period must be above zero, and may be enormous") {
  CHECK_THROWS_AS(interval(0s), std::invalid_argument);
  CHECK_THROWS_AS(interval(-1s), std::invalid_argument);
  interval never(std::chrono::hours::max());
  CHECK_THROWS_WITH(weft::run(weft::with_timeout(100us, never.tick())), contains("deadline"));
}
