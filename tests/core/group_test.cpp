#include <array>
#include <cmath>
#include <ctime>
#include <limits>
#include <string>
#include <vector>

#include "support/stepped_pool.hpp"
#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// Each turn on a `stepped_pool` is one step of equal work.
task<> take_steps(long& steps) {
  for (;; ++steps) co_await weft::yield();
}

struct contender {
  double weight;
  std::vector<unsigned> starts_on;  // One task for each entry.
  weft::group group{};
  long steps = 0;
};

void start(stepped_pool& pool, contender& each) {
  each.group = pool.make_group(std::to_string(pool.pool().groups.size()), each.weight);
  for (const unsigned worker : each.starts_on)
    pool.spawn_on(worker, {.group = each.group}, take_steps(each.steps));
}

void check_shares(stepped_pool& pool, std::vector<contender>& all, std::chrono::milliseconds span) {
  for (contender& each : all) each.steps = 0;
  pool.run_for(span);
  const auto capacity =
      static_cast<double>(pool.pool().workers.size()) * static_cast<double>(span / 20us);
  double weights = 0;
  for (const contender& each : all) weights += each.group.weight();
  for (const contender& each : all) {
    const double due = capacity * each.group.weight() / weights;
    CAPTURE(each.group.name(), each.steps, due);
    CHECK(std::abs(static_cast<double>(each.steps) / due - 1) <= 0.1);
  }
}

}  // namespace

TEST_CASE("busy groups share by weight, wherever their tasks start and however many they are") {
  struct setting {
    unsigned workers;
    std::vector<contender> groups;
  };
  const std::vector<setting> settings{
      {1, {{3, {0}}, {1, {0}}}},
      {1, {{1, {0}}, {1, std::vector(50, 0U)}}},
      {1, {{0.01, {0}}, {0.02, {0, 0}}, {0.07, {0}}}},
      {2, {{3, {0, 1}}, {1, {0, 1}}}},
      {2, {{3, {0, 0, 0, 0}}, {1, {0, 0, 0, 0}}}},
      {2, {{3, {0, 0, 0, 0}}, {1, {1, 1, 1, 1}}}},
      {2, {{3, {0, 0}}, {1, {1, 1}}}},
      {2, {{3, {1, 1}}, {1, {0}}}},
      {2, {{9, {0, 0}}, {1, {1, 1}}}},
      {2, {{1, {0}}, {1, {0}}, {1, {1}}}},
      {2, {{1, {0, 0}}, {2, {0, 0}}, {4, {1, 1}}}},
      {4, {{3, {0, 0, 0, 0}}, {1, {3, 3, 3, 3}}}},
  };
  const std::size_t index = GENERATE(range(0U, 12U));
  CAPTURE(index);
  std::vector<contender> groups = settings.at(index).groups;
  stepped_pool pool(settings[index].workers);
  for (contender& each : groups) start(pool, each);
  pool.run_for(20ms);
  check_shares(pool, groups, 200ms);
}

TEST_CASE("an idle group's share goes to the others, and it wakes promptly with no credit") {
  std::vector<contender> groups{{1, {0}}, {1, {}}};
  stepped_pool pool(1);
  for (contender& each : groups) start(pool, each);
  pool.run_for(200ms);
  CHECK(groups[0].steps >= 200ms / 20us - 5);

  pool.spawn_on(0, {.group = groups[1].group}, take_steps(groups[1].steps));
  pool.run_for(100us);
  CHECK(groups[1].steps > 0);
  check_shares(pool, groups, 50ms);
}

TEST_CASE("a new weight takes effect at once") {
  const unsigned last = GENERATE(0U, 1U);
  std::vector<contender> groups{{1, {0, 0, 0}}, {4, {last, last, last}}};
  stepped_pool pool(last + 1);
  for (contender& each : groups) start(pool, each);
  pool.run_for(100ms);
  groups[1].group.set_weight(0.25);
  check_shares(pool, groups, 200ms);
}

TEST_CASE("a task goes back to its own group's share after a scope in another") {
  std::vector<contender> groups{{1, {}}, {4, {0}}};
  stepped_pool pool(1);
  for (contender& each : groups) start(pool, each);
  pool.spawn_on(0, {.group = groups[0].group}, [&]() -> task<> {
    co_await weft::with_scope({.group = groups[1].group}, [](weft::scope&) { return at_once(1); });
    co_await take_steps(groups[0].steps);
  });
  pool.run_for(10ms);
  check_shares(pool, groups, 100ms);
}

TEST_CASE("groups share real workers by weight") {
  const unsigned workers = GENERATE(1U, 2U);
  // Not steps: the same loop can take three times as long in a frame at an unlucky address.
  std::array<std::atomic<long>, 2> used{};
  const auto cpu_time = [] {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * weft::detail::second + time.tv_nsec;
  };
  // No slice ends while the system holds the watcher up, so what ran meanwhile would be no sample.
  const auto watcher_is_late = [] {
    const auto due = weft::this_executor().pool().watch.due();
    return due == weft::detail::never || weft::detail::now() - due > 10 * weft::detail::millisecond;
  };
  const auto compute = [&](std::size_t which) -> task<> {
    for (;;) {
      while (watcher_is_late()) std::this_thread::sleep_for(1ms);
      const long start = cpu_time();
      long spent = 0;
      while (spent < 20 * weft::detail::microsecond) spent = cpu_time() - start;
      used[which] += spent;
      co_await weft::checkpoint();
    }
  };
  weft::executor ex(undisturbed(workers));
  const std::array groups{ex.make_group("heavy", 3), ex.make_group("light", 1)};
  for (std::size_t index = 0; index < 8; ++index)
    ex.spawn({.group = groups[index % 2]}, compute, index % 2).detach();

  // By the process's CPU time, so that a busy machine makes the run longer and not rougher.
  const auto run_for = [](std::chrono::milliseconds span) {
    const std::clock_t end = std::clock() + span.count() * (CLOCKS_PER_SEC / 1000);
    while (std::clock() < end) std::this_thread::sleep_for(5ms);
  };
  while (used[0] == 0 || used[1] == 0) run_for(20ms);
  for (auto& time : used) time = 0;
  // A host that takes the CPU away unseen is noise, which a longer sample drowns. A bias stays.
  double light = 0;
  for (int parts = 0; parts < 10 && std::abs(light / 0.25 - 1) > 0.1; ++parts) {
    run_for(400ms);
    light = static_cast<double>(used[1]) / static_cast<double>(used[0] + used[1]);
  }
  CAPTURE(workers, light);
  CHECK(std::abs(light / 0.25 - 1) <= 0.1);
}

TEST_CASE("a confined group's tasks and their children run only on its workers") {
  const auto wander = []() -> task<> {
    for (int turn = 0; turn < 100; ++turn) {
      EXPECT(weft::this_worker() >= 2);
      co_await weft::sleep(turn % 10 * 1us);
    }
  };
  weft::executor ex(scattered(4));
  const weft::group upper = ex.make_group("upper", 1, {2, 3});
  const weft::group lower = ex.make_group("lower", 1, {0, 2});
  ex.run(weft::spawn_options{.worker = 0}, [&] {
    return weft::spawn({.group = upper}, [&]() -> task<> {
      co_await weft::when_all(wander, wander, weft::spawn(wander), weft::with_timeout(1h, wander));
      for (int round = 0; round < 20; ++round) {
        co_await weft::with_scope({.group = lower}, [](weft::scope&) -> task<> {
          EXPECT(weft::this_worker() % 2 == 0);
          co_return;
        });
        co_await weft::when_all(wander, wander);
      }
    });
  });
}

TEST_CASE("misuse of groups is named") {
  weft::executor ex({.workers = 2});
  const weft::group group = ex.make_group("first", 2, {0});
  CHECK((group.name() == "first" && group.weight() == 2));
  for (const double weight : {0.0, -1.0, 1e9, std::numeric_limits<double>::quiet_NaN()}) {
    CHECK_THROWS_WITH(ex.make_group("second", weight), contains("weight must be"));
    CHECK_THROWS_WITH(group.set_weight(weight), contains("weight must be"));
  }
  CHECK_THROWS_WITH(ex.make_group("first", 1), contains("already a group named"));
  CHECK_THROWS_WITH(ex.make_group("second", 1, {2}), contains("no worker 2"));
  CHECK_THROWS_WITH(weft::group().weight(), contains("this group is empty"));
  CHECK_THROWS_WITH(ex.spawn({.group = group, .worker = 1}, forever), contains("may not run on"));

  const auto scope_in_group = [&] {
    return weft::with_scope({.group = group}, [](weft::scope&) { return forever(); });
  };
  weft::executor other({.workers = 1});
  CHECK_THROWS_WITH(other.spawn({.group = group}, forever), contains("another executor"));
  CHECK_THROWS_WITH(other.run(scope_in_group), contains("another executor"));
  CHECK_THROWS_WITH(ex.run(weft::spawn_options{.worker = 1}, scope_in_group),
                    contains("may not run"));

  weft::group last;
  for (int count = 1; count < 255; ++count) last = ex.make_group(std::to_string(count), 1);
  CHECK_THROWS_WITH(ex.make_group("one more", 1), contains("room for 255"));
  CHECK(ex.run(weft::spawn_options{.group = last}, after_a_yield, 1) == 1);
}
