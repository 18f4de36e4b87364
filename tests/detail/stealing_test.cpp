#include <algorithm>
#include <array>
#include <set>
#include <vector>
#include <weft/observe/task_walk.hpp>

#include "support/stepped_pool.hpp"
#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;
using weft::detail::now;

namespace {

/// Keeps a worker busy, and notes which one.
task<> stay_busy(unsigned& where) {
  for (;;) {
    where = weft::this_worker();
    co_await weft::yield();
  }
}

}  // namespace

TEST_CASE("a backlog spreads over sleeping workers, but a lone task stays where it is") {
  std::array<unsigned, 16> where{};
  stepped_pool pool(4);
  pool.spawn_on(0, {}, stay_busy(where[0]));
  pool.run_for(5ms);
  CHECK((where[0] == 0 && pool.pool().awake == 1));

  for (std::size_t index = 1; index < where.size(); ++index)
    pool.spawn_on(0, {}, stay_busy(where[index]));
  pool.run_for(5ms);
  CHECK(std::set(where.begin(), where.end()).size() == 4);
}

TEST_CASE("pinned tasks are not stolen, and wake nobody") {
  std::array<unsigned, 4> where{};
  stepped_pool pool(2);
  for (unsigned& each : where) pool.spawn_on(0, {.worker = 0}, stay_busy(each));
  pool.run_for(5ms);
  CHECK(where == std::array<unsigned, 4>{});
  CHECK(pool.worker(1).counters.sleeps == 1);
}

TEST_CASE("spare work goes to the worker that shares a cache, then to the same node") {
  std::array<unsigned, 3> where{};
  stepped_pool pool({{0, 0, 0}, {1, 1, 1}, {2, 2, 0}, {3, 0, 0}});
  pool.spawn_on(0, {.worker = 0}, stay_busy(where[0]));
  for (std::size_t index = 1; index < where.size(); ++index) {
    pool.spawn_on(0, {}, stay_busy(where[index]));
    pool.run_for(5ms);
  }
  CHECK(where == std::array{0U, 3U, 2U});
}

TEST_CASE("a thief takes half from the nearest worker that has some to spare") {
  std::array<unsigned, 27> where{};
  stepped_pool pool({{0, 0, 0}, {1, 1, 1}, {2, 2, 0}, {3, 0, 0}});
  pool.set_stuck(0, true);
  for (unsigned index = 0; index < where.size(); ++index)
    pool.spawn_on(1 + index % 3, {}, stay_busy(where[index]));
  pool.round();

  weft::detail::thief hunt(pool.worker(0));
  CHECK(!hunt.look(now()));  // Work moves only once it has waited.
  CHECK(hunt.look(now()));
  CHECK((pool.worker(0).queue.length() == 4 && pool.worker(3).queue.length() == 4));
  weft::detail::alert(pool.worker(0));
}

TEST_CASE("a thief that got only trifles abstains for a while") {
  const bool trifles = GENERATE(false, true);
  long ran = 0;
  unsigned where = 0;
  stepped_pool pool(2);
  pool.set_pace(1, trifles ? 100ns : 1us);
  pool.spawn_on(0, {.worker = 0}, stay_busy(where));
  for (int count = 0; count < 20'000; ++count) {
    pool.spawn_on(0, {}, [&]() -> task<> {
      ran += weft::this_worker();
      co_return;
    });
  }
  pool.run_for(10ms);
  CHECK((trifles ? ran > 1'000 && ran < 4'000 : ran > 8'000));  // It had time for all trifles.
}

TEST_CASE("stolen siblings leave their scope in a row, unseen by dumps and safe from cancels") {
  const bool cancels = GENERATE(false, true);
  constexpr int count = 40;
  int ran = 0;
  bool ended = false;
  weft::scope* children = nullptr;
  stepped_pool pool(2);
  pool.spawn_on(0, {}, [&]() -> task<> {
    co_await weft::with_scope([&](weft::scope& own) -> task<> {
      children = &own;
      for (int index = 0; index < count; ++index) {
        own.spawn([&]() -> task<> {
          ++ran;
          co_return;
        });
      }
      co_return;
    });
    ended = true;
  });

  int most_leaving = 0;
  for (int round = 0; round < 4 * count && !ended; ++round) {
    auto leaving = static_cast<int>(pool.worker(0).queue.length() + pool.worker(1).queue.length());
    weft::detail::walk_tasks(
        pool.pool(), weft::detail::task_visitor([&](const auto& seen) {
          CHECK(!(seen.has_frames && seen.task.resume == weft::detail::resumption::leave));
          if (seen.state == weft::detail::task_view::status::unstarted) --leaving;
          return std::size_t{0};
        }));
    if (cancels && leaving > 2) children->cancel();
    most_leaving = std::max(most_leaving, leaving);
    pool.round();
  }
  CHECK((ended && most_leaving > 2 && ran == count));
  CHECK(pool.worker(0).counters.all_finished() + pool.worker(1).counters.all_finished() ==
        pool.worker(0).counters.all_spawned() + pool.worker(1).counters.all_spawned());
}

TEST_CASE("a scope does not wait for a hog that shares a worker with a child that has ended") {
  const bool confined = GENERATE(false, true);
  bool ended = false;
  stepped_pool pool(2);
  weft::spawn_options there{.worker = 0};
  if (confined) there = {.group = pool.make_group("confined", 1, {true, false})};
  pool.spawn_on(1, {}, [&]() -> task<> {
    co_await weft::with_scope([&](weft::scope& children) -> task<> {
      children.spawn(there, at_once, 1);
      children.spawn(there, at_once, 2);
      weft::spawn(there, [&]() -> task<> { co_return pool.set_stuck(0, true); }).detach();
      co_return;
    });
    ended = true;
  });
  pool.run_for(5ms);
  CHECK(ended);
}

TEST_CASE("tasks that can only finish together get a worker each") {
  constexpr unsigned count = 3;
  std::atomic<unsigned> arrived = 0;
  const auto meet = [&]() -> task<unsigned> {
    for (++arrived; arrived < count;) std::this_thread::yield();
    co_return weft::this_worker();
  };
  const auto [first, second, third] =
      weft::run(undisturbed(count), weft::when_all(meet, meet, meet));
  CHECK(std::set{first, second, third}.size() == count);
}

TEST_CASE("each task of a burst runs exactly once among many workers and a frozen thief") {
  constexpr std::size_t bursts = 20;
  constexpr std::size_t burst_size = 2000;
  std::vector<int> runs(bursts * burst_size);
  const auto run_once = [&](std::size_t number) -> task<> {
    if (number % 7 == 0) co_await weft::yield();
    ++runs[number];
  };
  weft::options chosen = undisturbed(8);
  chosen.knobs.scatter = GENERATE(false, true);
  weft::executor ex(chosen);
  for (std::size_t burst = 0; burst < bursts; ++burst) {
    auto handle = ex.spawn(weft::with_scope([&](weft::scope& s) -> task<> {
      for (std::size_t index = 0; index < burst_size; ++index)
        s.spawn(run_once, burst * burst_size + index);
      co_return;
    }));
    for (std::size_t victim = 0; victim < 3; ++victim) {
      const weft::detail::visit frozen(*ex.pool().workers[victim], nullptr);
      std::this_thread::sleep_for(300us);
    }
    handle.get();
  }
  CHECK(std::ranges::count(runs, 1) == std::ssize(runs));
}
