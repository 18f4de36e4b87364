#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "support/stepped_pool.hpp"
#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// How often the threads of executors have gone to sleep, all told.
long sleeps_of_threads() {
  long total = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string word;
    if (!(status >> word >> word) || !word.starts_with("weft-")) continue;
    while (status >> word && word != "voluntary_ctxt_switches:") {
    }
    if (long count = 0; status >> count) total += count;
  }
  return total;
}

std::uint64_t sleeps_of_others(stepped_pool& pool) {
  return pool.worker(1).counters.sleeps + pool.worker(2).counters.sleeps +
         pool.worker(3).counters.sleeps;
}

}  // namespace

TEST_CASE("no wake-up is lost as a worker falls asleep, with nothing to rescue it") {
  weft::executor ex(undisturbed(GENERATE(1U, 3U), false));
  std::mt19937_64 random(seed());
  for (int round = 0; round < 1500; ++round) {
    const auto until = weft::clock::now() +
                       std::chrono::nanoseconds(random() % (random() % 2 == 0 ? 200'000 : 5'000));
    while (weft::clock::now() < until) weft::detail::cpu_pause();
    REQUIRE(ex.run(at_once, round) == round);
  }
}

TEST_CASE("no wake-up is lost between two workers, with nothing to rescue them") {
  constexpr int rounds = 1000;
  const weft::channel<int> line;
  weft::executor ex(undisturbed(2, false));
  auto sender = ex.spawn({.worker = 1}, [&]() -> task<> {
    std::mt19937_64 random(seed());
    for (int round = 0; round < rounds; ++round) {
      const auto until = weft::clock::now() + std::chrono::nanoseconds(random() % 100'000);
      while (weft::clock::now() < until) weft::detail::cpu_pause();
      co_await line.send(round);
    }
    line.close();
  });
  const int outcome = ex.run(weft::spawn_options{.worker = 0}, [&]() -> task<int> {
    for (int count = 0;; ++count) {
      const auto received = co_await line.recv();
      if (!received) co_return count;
    }
  });
  CHECK(outcome == rounds);
}

TEST_CASE("timers gather only while they come in a flood") {
  namespace tuning = weft::detail::tuning;
  stepped_pool pool(1);
  auto& self = pool.worker(0);
  const auto span_after = [&](std::uint64_t fired, weft::detail::nanoseconds last_sleep) {
    self.counters.timers_fired += fired;
    self.last_sleep = last_sleep;
    return weft::detail::sleep_span(self, weft::detail::now() + 1);
  };
  CHECK(span_after(tuning::timer_flood, tuning::flood_nap) == tuning::flood_nap);
  CHECK(span_after(1, tuning::flood_nap) == 1);
  CHECK(span_after(1000, tuning::long_sleep) == 1);
}

TEST_CASE("after a burst, an executor with only silent tasks makes no wake-ups") {
  const weft::channel<int> silent;
  weft::executor ex(undisturbed(3));
  std::vector<task<int>> burst(5000);
  for (task<int>& each : burst) each = after_a_yield(1);
  ex.run(weft::when_all(std::move(burst)));
  for (std::size_t index = 0; index < 99; ++index)
    ex.spawn({.worker = index % 3}, weft::with_timeout(1h, silent.recv())).detach();
  for (std::size_t index = 0; index < 3; ++index)
    ex.run(weft::spawn_options{.worker = index}, weft::yield());

  // A thread that kept spinning or ticking would keep this loop going.
  for (long before = -1; ex.pool().awake > 0 || ex.pool().watch.due() != weft::detail::never ||
                         std::exchange(before, sleeps_of_threads()) != before;)
    std::this_thread::sleep_for(10ms);
  until_threads_sleep();
  const long settled = sleeps_of_threads();
  std::this_thread::sleep_for(200ms);
  CHECK(settled > 0);
  CHECK(sleeps_of_threads() - settled <= 4);  // Each thread may have been on its way to sleep.
}

TEST_CASE("a tiny task now and then wakes no other worker, and lets the watcher stand down") {
  int tiny_tasks = 0;
  stepped_pool pool(4);
  const std::uint64_t before = sleeps_of_others(pool);
  pool.spawn_on(0, {}, [&]() -> task<> {
    for (int round = 0; round < 100; ++round) {
      co_await weft::sleep(500us);
      tiny_tasks += co_await weft::spawn(at_once, 1);
    }
  });
  pool.run_for(100ms);
  CHECK(tiny_tasks == 100);
  CHECK(sleeps_of_others(pool) == before);
  CHECK(pool.pool().watch.due() == weft::detail::never);
}

TEST_CASE("ticks grow rare only for a lone worker whose tasks have no use for slices") {
  namespace tuning = weft::detail::tuning;
  enum class habit { none, checkpoint, attempted, timed, yield };
  const unsigned workers = GENERATE(1U, 2U);
  const habit later = GENERATE(habit::checkpoint, habit::attempted, habit::timed, habit::yield);
  habit present = habit::none;
  stepped_pool pool(workers);
  pool.spawn_on(0, {}, [&]() -> task<> {
    for (;;) {
      co_await weft::sleep(100us);
      if (present == habit::checkpoint) co_await weft::checkpoint();
      if (present == habit::attempted) std::ignore = co_await weft::attempt(weft::checkpoint());
      if (present == habit::timed) co_await weft::with_timeout(1h, weft::checkpoint());
      if (present == habit::yield) co_await weft::yield();
    }
  });
  const auto longest_gap = [&] {
    weft::detail::nanoseconds longest = 0;
    for (int round = 0; round < 1000; ++round) {
      pool.round();
      const auto due = pool.pool().watch.due();
      if (due != weft::detail::never) longest = std::max(longest, due - weft::detail::now());
    }
    return longest;
  };
  CHECK(longest_gap() == (workers == 1 ? tuning::relaxed_tick : tuning::steady_tick));

  present = later;
  pool.run_for(later == habit::yield ? 5ms : 200us);
  CHECK(longest_gap() == tuning::steady_tick);
}

TEST_CASE("ticks stay steady where rare ones would hide a stall") {
  weft::executor ex({.workers = 1, .stall_threshold = 2ms, .on_stall = [](std::string_view) {}});
  ex.run([&]() -> task<> {
    for (int round = 0; round < 400; ++round) {
      co_await weft::sleep(20us);
      const auto due = ex.pool().watch.due();
      if (due == weft::detail::never) continue;  // It is ticking.
      EXPECT(due - weft::detail::now() <= weft::detail::tuning::steady_tick);
    }
  });
}
