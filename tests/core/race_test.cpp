#include <memory>
#include <thread>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::race;

TEST_CASE("the first task to end wins a race, and the rest are gone when it does") {
  std::atomic<int> alive = 0;
  int target = 0;
  const auto boxed = []() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(4); };
  const auto lent = [&]() -> task<int&> { co_return target; };
  weft::run([&]() -> task<> {
    const auto first = co_await race(forever_with(counted(alive)), after_a_yield(2), forever);
    EXPECT(first.index() == 1 && std::get<1>(first) == 2);
    EXPECT(alive == 0);
    const auto second = co_await race(boxed, weft::sleep(1h));
    EXPECT(*std::get<0>(second) == 4);
    const auto third = co_await race(weft::spawn(forever), lent);
    EXPECT(&std::get<1>(third).get() == &target);
  });
}

TEST_CASE("an error in a race reaches the parent after the others have ended, even a loser's") {
  std::atomic<int> alive = 0;
  const auto fails_when_cancelled = []() -> task<> {
    co_await ending_of(forever());
    throw std::runtime_error("loser");
  };
  weft::run({.workers = 1}, [&]() -> task<> {
    auto ending = co_await ending_of(race(forever_with(counted(alive)), fail_with("first")));
    EXPECT(ending == "first" && alive == 0);
    ending = co_await ending_of(race(fails_when_cancelled, weft::sleep(1ms)));
    EXPECT(ending == "loser");
  });
}

TEST_CASE("a timeout ends a race, unless a task still gives a result") {
  flag started;
  const auto deadline_seen = []() -> task<bool> { co_return weft::this_deadline().has_value(); };
  weft::run([&]() -> task<> {
    const auto none = co_await weft::attempt(weft::with_timeout(1ms, race(forever, forever)));
    EXPECT(none.error() == weft::errc::deadline);
    const auto seen = co_await weft::with_timeout(1h, race(forever, deadline_seen));
    EXPECT(std::get<1>(seen));
    auto racing = weft::spawn(race(forever, until_cancelled(started)));
    co_await started.wait();
    racing.cancel();
    const auto late = co_await racing;
    EXPECT(late.index() == 1);
  });
}

TEST_CASE("two tasks that end together on different workers resume their parent once") {
  std::atomic<int> alive = 0;
  const auto runner = [&](std::atomic<int>& arrived, bool throws) -> task<int> {
    const counted held(alive);
    ++arrived;
    for (int spin = 0; spin < 2000 && arrived < 2; ++spin) weft::detail::cpu_pause();
    if (throws) throw std::runtime_error("thrown");
    co_return 1;
  };
  weft::run({.workers = 2}, [&]() -> task<> {
    for (int round = 0; round < 300; ++round) {
      std::atomic<int> arrived = 0;
      const bool throws = round % 3 == 0;
      const auto ending = co_await ending_of(
          race(weft::run_on(0, runner(arrived, false)), weft::run_on(1, runner(arrived, throws))));
      EXPECT(alive == 0);
      EXPECT(ending == "done" || (throws && ending == "thrown"));
      if (throws && arrived == 2) EXPECT(ending == "thrown");
    }
  });
}

TEST_CASE("race refuses what only select can lose safely") {
  using receive = decltype(std::declval<weft::channel<int>>().recv());
  STATIC_REQUIRE(weft::detail::is_lossy_arm<receive>());
  STATIC_REQUIRE(weft::detail::is_lossy_arm<decltype(weft::attempt(std::declval<receive>()))>());
  STATIC_REQUIRE(!weft::detail::is_lossy_arm<decltype(weft::with_timeout(1s, forever))>());
}

TEST_CASE("a loser that fails because the winner's end of a channel went does not spoil a race") {
  // Its destructor holds the winner up until the loser's failure has cancelled it.
  const auto linger = [](weft::receiver<int>* end) {
    delete end;
    while (!weft::detail::current_task()->is_cancelled()) std::this_thread::yield();
  };
  using slow_end = std::unique_ptr<weft::receiver<int>, decltype(linger)>;
  const auto consume = [](slow_end end) -> task<int> {
    const auto item = co_await end->recv();
    co_return *item;
  };
  const weft::channel<int> items;
  const auto produce = [&]() -> task<> {
    for (;;) co_await items.send(7);
  };
  weft::options chosen{.workers = 2};
  chosen.knobs.rescue = true;
  const auto won = weft::run(
      chosen, race(consume(slow_end(new weft::receiver<int>(items.receiver()))), produce));
  CHECK(std::get<0>(won) == 7);
}
