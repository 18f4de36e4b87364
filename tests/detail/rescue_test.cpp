#include <array>
#include <vector>

#include "support/stepped_pool.hpp"
#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

// A hog here keeps its worker until a task that it stranded has run, so a missing rescue is a hang.

namespace {

task<> keep_yielding(long& turns) {
  for (;; ++turns) co_await weft::yield();
}

/// Two workers. Worker 0 is for a hog, which computes or blocks; the other sleeps or is busy.
struct hogged {
  hogged(bool blocks, bool other_is_busy) : hog_blocks(blocks) {
    if (other_is_busy) ex.spawn({.worker = 1}, keep_yielding(other_turns)).detach();
  }

  void hog() const { hog_blocks ? rescued.block() : rescued.spin(); }

  /// Parks a task in `wait` on worker 0, and calls `trigger` from a hog there. The task is free to
  /// move, so it is made to start there by holding the other worker meanwhile.
  template <class Trigger>
  void strand(task<> wait, Trigger trigger) {
    flag other_is_held, victim_started;
    auto holder = ex.spawn({.worker = 1}, [&]() -> task<> {
      other_is_held.set();
      co_return hogging.block();
    });
    other_is_held.block();
    std::this_thread::sleep_for(1ms);  // By now the watcher counts that worker as no help.
    ex.run(weft::spawn_options{.worker = 0}, [&]() -> task<> {
      auto victim = weft::spawn([&]() -> task<> {
        victim_started.set();
        co_await ending_of(std::move(wait));
        EXPECT(weft::this_worker() == 1 || !hogging);
        rescued.set();
      });
      while (!victim_started) co_await weft::yield();
      co_await weft::yield();
      hogging.set();
      trigger(victim);
      hog();
      co_await victim;
    });
    holder.get();
  }

  const bool hog_blocks;
  long other_turns = 0;
  flag hogging, rescued;
  weft::executor ex{undisturbed(2)};
};

}  // namespace

TEST_CASE("what a hog strands on its worker is rescued") {
  const bool hog_blocks = GENERATE(false, true);
  const bool other_is_busy = GENERATE(false, true);
  hogged stage(hog_blocks, other_is_busy);
  const weft::channel<int> line(1);
  const auto receive = [&]() -> task<> { co_await line.recv(); };
  const auto nothing = [](auto& /*victim*/) {};

  SECTION("a task that it spawned") {
    stage.ex.run(weft::spawn_options{.worker = 0}, [&]() -> task<> {
      auto spawned = weft::spawn(set_flag(stage.rescued));
      stage.hog();
      co_await spawned;
    });
  }
  SECTION("its sibling in when_all") {
    const auto hog = [&]() -> task<> { co_return stage.hog(); };
    stage.ex.run(weft::when_all(hog, set_flag(stage.rescued)));
  }
  SECTION("a task of another group") {
    const weft::group group = stage.ex.make_group("other", 1);
    stage.ex.run(weft::spawn_options{.worker = 0}, [&]() -> task<> {
      auto spawned = weft::spawn({.group = group}, set_flag(stage.rescued));
      stage.hog();
      co_await spawned;
    });
  }
  SECTION("a task that it woke") {
    stage.strand(receive(), [&](auto& /*victim*/) { line.try_send(1); });
  }
  SECTION("a wake in its inbox") {
    stage.strand(receive(),
                 [&](auto& /*victim*/) { std::thread([&] { line.try_send(1); }).join(); });
  }
  SECTION("a timer") { stage.strand(weft::sleep(5ms), nothing); }
  SECTION("a timeout and the children that it cancels") {
    stage.strand(weft::with_timeout(5ms, forever), nothing);
  }
  SECTION("a cancel from another thread") {
    stage.strand(forever(), [](auto& victim) { std::thread([&] { victim.cancel(); }).join(); });
  }
  SECTION("tasks from outside") {
    auto hog = stage.ex.spawn({.worker = 0}, [&]() -> task<> {
      stage.hogging.set();
      co_return stage.hog();
    });
    stage.hogging.block();
    for (int round = 0; round < 10; ++round) stage.ex.run(after_a_yield, round);
    stage.rescued.set();
    hog.get();
  }
  CHECK(stage.rescued);
}

TEST_CASE("a task that is pinned to a hog's worker waits for it") {
  hogged stage(true, false);
  stage.ex.run(weft::spawn_options{.worker = 0}, [&]() -> task<> {
    flag pinned_ran;
    auto pinned = weft::spawn({.worker = 0}, set_flag(pinned_ran));
    auto free = weft::spawn(set_flag(stage.rescued));
    stage.hog();
    EXPECT(!pinned_ran);
    co_await weft::when_all(pinned, free);
  });
}

TEST_CASE("a rescue takes at most three ticks, and leaves confined tasks alone") {
  const bool other_is_busy = GENERATE(false, true);
  std::array<long, 4> turns{};
  flag timer_fired;
  stepped_pool pool(2);
  pool.spawn_on(0, {.worker = 0}, keep_yielding(turns[0]));
  if (other_is_busy) pool.spawn_on(1, {.worker = 1}, keep_yielding(turns[1]));
  pool.spawn_on(0, {}, [&]() -> task<> {
    co_await weft::sleep(10ms);
    timer_fired.set();
  });
  pool.run_for(5ms);

  pool.set_stuck(0, true);
  pool.spawn_on(0, {}, keep_yielding(turns[2]));
  pool.spawn_on(0, {.group = pool.make_group("confined", 1, {true, false})},
                keep_yielding(turns[3]));
  pool.run_for(1500us);
  CHECK(turns[2] > 0);
  pool.run_for(4ms);
  CHECK(timer_fired);
  CHECK(turns[3] == 0);
}

TEST_CASE("a burst of spawns keeps its trifles, but strands neither a timer nor them for long") {
  constexpr int count = 40'000;  // To move them would take 10 ms.
  int ran = 0;
  long turns = 0;
  flag timer_fired;
  stepped_pool pool(2);
  pool.spawn_on(0, {.worker = 0}, keep_yielding(turns));
  pool.spawn_on(0, {}, [&]() -> task<> {
    co_await weft::sleep(6ms);
    timer_fired.set();
  });
  pool.run_for(5ms);
  const std::uint64_t received = pool.worker(1).received;

  pool.set_stuck(0, true);
  pool.set_pace(1, 100ns);
  for (int index = 0; index < count; ++index) {
    pool.spawn_on(0, {}, [&]() -> task<> {
      ++ran;
      co_return;
    });
  }
  pool.run_for(2500us);
  CHECK(timer_fired);
  pool.run_for(6ms);
  CHECK((ran > 0 && pool.worker(1).received - received < count / 10));
  pool.run_for(10ms);
  CHECK(ran == count);
}

TEST_CASE("a burst of spawns delays neither older tasks nor timers, however many they are") {
  const bool timers = GENERATE(false, true);
  const int count = timers ? 20'000 : 5'000;  // More than one rescue moves.
  int ran = 0;
  std::array<long, 2> turns{};
  stepped_pool pool(2);
  pool.spawn_on(0, {.worker = 0}, keep_yielding(turns[0]));
  if (timers) pool.spawn_on(1, {.worker = 1}, keep_yielding(turns[1]));
  pool.run_for(5ms);

  const auto due = weft::clock::now() + 31ms;
  pool.set_stuck(1, !timers);
  pool.set_pace(0, timers ? 1us : 20us);
  for (int index = 0; index < count; ++index) {
    pool.spawn_on(0, {}, [&]() -> task<> {
      if (timers) co_await weft::sleep_until(due);
      ++ran;
    });
  }
  pool.run_for(timers ? 30ms : 20us);

  pool.set_stuck(0, true);
  pool.set_stuck(1, false);
  pool.set_pace(1, 100ns);
  for (int index = 0; index < 100'000; ++index) pool.spawn_on(0, {}, at_once, index);
  pool.run_for(6ms);
  CHECK(ran >= count - 1);  // One may be what worker 0 is stuck in.
  pool.set_pace(0, 100ns);
}

TEST_CASE("a burst of spawns that are worth moving keeps an idle worker busy") {
  int ran = 0;
  long turns = 0;
  stepped_pool pool(2);
  pool.spawn_on(0, {.worker = 0}, keep_yielding(turns));
  pool.run_for(5ms);
  pool.set_stuck(0, true);
  pool.set_pace(1, 1us);
  for (int index = 0; index < 40'000; ++index) {
    pool.spawn_on(0, {}, [&]() -> task<> {
      ++ran;
      co_return;
    });
  }
  pool.run_for(6ms);
  CHECK(ran > 4'000);
}

TEST_CASE("after a rescue a second worker wakes with each burst, until it has been of no use") {
  stepped_pool pool(2);
  const auto burst = [&](bool strands_a_task) {
    pool.spawn_on(0, {.worker = 0}, [&, strands_a_task]() -> task<> {
      if (!strands_a_task) co_return;
      weft::spawn({.worker = 0}, at_once, 1).detach();
      weft::spawn(at_once, 2).detach();
      pool.set_stuck(0, true);
    });
    pool.run_for(2ms);
    pool.set_stuck(0, false);
    pool.run_for(2ms);
  };
  for (int round = 0; round < 10; ++round) burst(true);
  CHECK(pool.worker(0).counters.rescues == 1U);
  CHECK(pool.worker(1).counters.steals == 9U);

  const std::uint64_t before = pool.worker(1).counters.sleeps;
  for (int round = 0; round < 10; ++round) burst(false);
  CHECK(pool.worker(1).counters.sleeps - before == weft::detail::tuning::escorts);
}

TEST_CASE("after a rescue a second worker sleeps until the first one's timer") {
  stepped_pool pool(2);
  pool.spawn_on(0, {.worker = 0}, [&]() -> task<> {
    weft::spawn({.worker = 0}, weft::sleep(10ms)).detach();
    weft::spawn(at_once, 1).detach();
    co_return pool.set_stuck(0, true);
  });
  pool.run_for(2ms);
  REQUIRE(pool.worker(0).counters.rescues == 1U);
  pool.set_stuck(0, false);
  pool.run_for(5ms);
  const auto lead = pool.worker(0).next_deadline - pool.worker(1).escorts_at;
  CHECK((lead > 0 && lead < weft::detail::tuning::search_time));
  pool.run_for(10ms);
  CHECK(pool.worker(1).escorts_at == weft::detail::never);
  CHECK((pool.is_asleep(0) && pool.is_asleep(1)));
}
