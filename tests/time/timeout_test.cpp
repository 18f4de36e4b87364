#include <algorithm>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::attempt;
using weft::with_timeout;

namespace {
task<std::optional<weft::clock::time_point>> deadline_seen() { co_return weft::this_deadline(); }
}  // namespace

TEST_CASE("a timeout passes on what ends in time") {
  weft::executor ex;
  CHECK(ex.run(with_timeout(1h, after_a_yield, 1)) == 1);
  CHECK_NOTHROW(ex.run(with_timeout(1h, weft::sleep(100us))));
  CHECK_THROWS_WITH(ex.run(with_timeout(1h, fail_with, "in time")), "in time");
}

TEST_CASE("a timeout cancels the work, waits for it and leaves the caller running") {
  weft::run([]() -> task<> {
    std::atomic<int> alive = 0;
    const auto start = weft::clock::now();
    const auto ending = co_await attempt(with_timeout(1ms, forever_with, counted(alive)));
    EXPECT(ending.error() == weft::errc::deadline && ending.error() == std::errc::timed_out);
    EXPECT(alive == 0 && weft::clock::now() - start >= 1ms);
    co_await weft::yield();
  });
}

TEST_CASE("a result or an error that comes after the deadline is not dropped") {
  const auto stubborn = [](bool fails) -> task<int> {
    try {
      co_await forever();
    } catch (const weft::cancelled&) {
      if (fails) throw std::runtime_error("late");
    }
    co_return 1;
  };
  CHECK(weft::run(with_timeout(100us, stubborn, false)) == 1);
  CHECK_THROWS_WITH(weft::run(with_timeout(100us, stubborn, true)), "late");
}

TEST_CASE("work that ends at once under a timeout leaves no timer behind") {
  weft::run({.workers = 1}, []() -> task<> {
    for (int round = 0; round < 10'000; ++round) {
      const int near = co_await with_timeout(1h, at_once, round);
      const int endless = co_await with_timeout(std::chrono::hours::max(), at_once, round);
      EXPECT(near == round && endless == round);
    }
    weft::detail::worker& self = *weft::detail::current_worker();
    const weft::detail::own_hold hold(self.lock);
    EXPECT(self.timers.earliest() == weft::detail::never);
  });
}

TEST_CASE("a loop of timeouts on work that ends at once lets the other tasks run") {
  const int loops = GENERATE(1, 100);
  int most = 0;
  int in_a_row = 0;
  const auto loop = [&]() -> task<> {
    for (;; ++in_a_row) co_await with_timeout(1h, at_once, 1);
  };
  weft::run({.workers = 1}, weft::with_scope([&](weft::scope& looping) -> task<> {
              for (int left = loops; left > 0; --left) looping.spawn(loop);
              for (int round = 0; round < 200; ++round, in_a_row = 0) {
                co_await weft::yield();
                most = std::max(most, in_a_row);
              }
              looping.cancel();
            }));
  // Between two services only one of them may go on, and the rest take turns.
  CHECK((most > 0 && most <= weft::detail::tuning::turns_per_service + 4 * (loops - 1)));
}

TEST_CASE("a timeout cancels work that never suspends, on its own worker or from another") {
  const bool checkpoints = GENERATE(false, true);
  weft::executor ex(undisturbed(checkpoints ? 1 : 2));
  const auto hog = [&]() -> task<> {
    while (checkpoints || !weft::detail::current_task()->is_cancelled()) {
      if (checkpoints) co_await weft::checkpoint();
    }
    co_await weft::yield();
  };
  const auto limited = [&]() -> task<> {
    for (int warm_up = 0; warm_up < 100; ++warm_up) co_await weft::yield();  // Locks get biased.
    co_await with_timeout(2ms, hog);
  };
  CHECK_THROWS_WITH(ex.run(limited), contains("deadline passed"));
}

TEST_CASE("work under a timeout keeps its own way to start") {
  static weft::task_local<int> key;
  weft::run({.workers = 2}, []() -> task<> {
    const auto where = []() -> task<unsigned> { co_return weft::this_worker(); };
    const auto local = []() -> task<int> { co_return key.get() != nullptr ? *key.get() : -1; };
    for (int round = 0; round < 200; ++round) {
      const auto wanted = static_cast<unsigned>(round % 2);
      const unsigned worker = co_await with_timeout(1h, weft::run_on(wanted, where));
      const int value = co_await with_timeout(1h, key.with(round, local));
      EXPECT(worker == wanted && value == round);
    }
  });
}

TEST_CASE("a zero timeout tries an operation once") {
  weft::run([]() -> task<> {
    const weft::channel<int> one(1);
    co_await with_timeout(0s, one.send(1));
    const auto second = co_await attempt(with_timeout(0s, one.send(2)));
    const auto first = co_await with_timeout(0s, one.recv());
    EXPECT(second.error() == weft::errc::deadline && first == 1 && one.size() == 0);
  });
}

TEST_CASE("a zero timeout tries work once, however many tasks are ready") {
  const weft::channel<int> plenty(weft::unbounded);
  const auto receive = [&]() -> task<> { co_await plenty.recv(); };
  weft::executor ex(scattered(GENERATE(1U, 3U)));
  const auto spin = []() -> task<> {
    for (;;) co_await weft::yield();
  };
  const weft::group group = GENERATE(false, true) ? ex.make_group("other", 1) : weft::group();
  auto bystander = ex.spawn({.group = group}, spin);
  const int untried = ex.run([&]() -> task<int> {
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
      plenty.try_send(round);
      co_await with_timeout(0s, receive);  // Awaited directly, it takes another path.
      plenty.try_send(round);
      const auto tried = co_await attempt(with_timeout(0s, receive));
      refused += tried ? 0 : 1;
    }
    co_return refused;
  });
  CHECK(untried == 0);
}

TEST_CASE("of nested timeouts the nearer one fires, and only its caller sees the error") {
  const auto inner = [](std::chrono::nanoseconds span) -> task<bool> {
    const auto ending = co_await attempt(with_timeout(span, forever));
    co_return ending.error() == weft::errc::deadline;
  };
  weft::executor ex;
  CHECK(ex.run(with_timeout(1h, inner, 100us)));
  CHECK_THROWS_WITH(ex.run(with_timeout(100us, inner, 1h)), contains("deadline passed"));
  CHECK_THROWS_WITH(ex.run(with_timeout(1h, with_timeout(100us, forever))), contains("deadline"));
  CHECK_THROWS_WITH(ex.run(with_timeout(100us, with_timeout(1h, forever))), contains("deadline"));
  CHECK_THROWS_WITH(ex.run(with_timeout(100us, weft::sleep(1h))), contains("sleep"));
}

TEST_CASE("a cancel from outside is not mistaken for the deadline") {
  weft::executor ex;
  auto handle = ex.spawn(ending_of(with_timeout(1h, forever)));
  ex.run(weft::sleep(100us));
  handle.cancel();
  CHECK(handle.get() == "cancelled");
}

TEST_CASE("the nearest deadline reaches structured children, but no spawned task") {
  const auto near = weft::clock::now() + 1h;
  const auto in_scope = [](weft::scope& s) { return s.spawn(deadline_seen); };
  weft::executor ex;
  CHECK(!weft::this_deadline());
  CHECK(!ex.run(deadline_seen));
  CHECK((ex.run(weft::with_deadline(near, with_timeout(2h, deadline_seen))) == near));
  CHECK((ex.run(with_timeout(2h, weft::with_deadline(near, deadline_seen))) == near));
  CHECK((ex.run(weft::with_deadline(near, weft::with_scope({.name = "n"}, in_scope))) == near));
  CHECK((std::get<0>(ex.run(weft::with_deadline(near, weft::when_all(deadline_seen)))) == near));
  CHECK(!ex.run(weft::with_deadline(near, [] { return weft::spawn(deadline_seen); })));
}

TEST_CASE("timeouts that land close to their results lose nothing while tasks migrate") {
  constexpr int rounds = 10;
  const auto pair = [](std::uint64_t from) -> task<> {
    std::minstd_rand random(static_cast<std::uint32_t>(from));
    const weft::channel<int> line;
    const auto gap = std::chrono::microseconds(20 + random() % 300);
    const auto produce = [&]() -> task<> {
      for (int number = 0; number < rounds; ++number) {
        co_await weft::sleep(gap);
        co_await line.send(number);
      }
    };
    const auto consume = [&]() -> task<> {
      for (int expected = 0; expected < rounds;) {
        const auto start = weft::clock::now();
        const auto received = co_await attempt(with_timeout(gap, line.recv()));
        EXPECT(received ? *received == expected++ : weft::clock::now() - start >= gap);
      }
    };
    co_await weft::when_all(produce, consume);
  };
  std::vector<task<>> pairs;
  pairs.reserve(500);
  for (std::uint64_t index = 0; index < 500; ++index) pairs.push_back(pair(seed() + index));
  weft::run(scattered(3), weft::when_all(std::move(pairs)));
}
