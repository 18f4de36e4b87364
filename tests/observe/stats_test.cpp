#include <cstdio>
#include <random>
#include <set>
#include <sstream>
#include <vector>

#include "observe/observed.hpp"

using namespace weft_test;
using weft::task;

namespace {

task<> yield_times(int count) {
  while (count-- > 0) co_await weft::yield();
}

task<> time_out() {
  const auto slept = co_await weft::attempt(weft::with_timeout(1ms, weft::sleep(1h)));
  EXPECT(!slept);
}

}  // namespace

TEST_CASE("spawns, ends and yields are counted exactly") {
  weft::executor ex(quiet(GENERATE(1U, 3U)));
  ex.run([]() -> task<> {
    co_await weft::when_all(yield_times(100), yield_times(200), at_once(1));
    co_await weft::when_all(at_once(1), at_once(2));
    co_await weft::spawn(yield_times, 700);
    co_await weft::sleep(1ms);
  });
  const weft::executor_stats stats = ex.stats();
  CHECK(stats.tasks_spawned == 7);
  CHECK(stats.tasks_finished == 7);
  CHECK(stats.tasks_alive == 0);
  CHECK(stats.yields == 1000);
  CHECK(stats.timeouts_fired == 0);
  CHECK(stats.workers.size() == ex.workers());
  REQUIRE(stats.groups.size() == 1);
  CHECK(stats.groups[0].name == "default");
  CHECK(stats.groups[0].tasks_spawned == 7);
  CHECK(stats.groups[0].yields == 1000);
}

TEST_CASE("a poll with otherwise shows as forced yields") {
  flag stop;
  weft::executor ex(quiet(1));
  auto poller = ex.spawn([&]() -> task<> {
    const weft::channel<int> silent(0);
    while (!stop) co_await weft::select(silent.recv(), weft::otherwise);
  });
  eventually([&] { return ex.stats().forced_yields > 100; });
  CHECK(has(ex.dump(), line(__LINE__ - 3)));
  stop.set();
  poller.get();
  CHECK(ex.stats().yields == 0);
}

TEST_CASE("each group has its own counts") {
  weft::executor ex(quiet(2));
  const weft::group web = ex.make_group("web", 3);
  ex.run([&]() -> task<> {
    for (int count = 0; count < 5; ++count) weft::spawn({.group = web}, forever).detach();
    co_await weft::spawn({.group = web}, weft::when_all(yield_times(300), time_out()));
    co_await yield_times(50);
  });
  dump_of_waiting(ex, 5);
  const weft::executor_stats stats = ex.stats();
  const weft::group_stats& group = stats.groups.at(1);
  CHECK(group.name == "web");
  CHECK(group.weight == 3);
  CHECK(group.tasks_spawned == 8);
  CHECK(group.tasks_alive == 5);
  CHECK(group.yields == 300);
  CHECK(group.timeouts_fired == 1);
  CHECK(group.busy_time > 0ns);
  CHECK(stats.groups[0].tasks_alive == 0);
  CHECK(stats.groups[0].yields == 50);
  CHECK(stats.timeouts_fired == 1);
  CHECK(stats.tasks_alive == 5);
}

TEST_CASE("the histograms see long slices, and the delay that they cause") {
  weft::executor ex(quiet(1));
  // Sampling starts at the watcher's first tick, however late the system lets that be.
  const auto has_samples = [&] {
    const weft::executor_stats so_far = ex.stats();
    return so_far.slice_length.count >= 15 && so_far.scheduling_delay.count >= 10;
  };
  const auto slow = [&]() -> task<> {
    for (int round = 0; round < 5 || !has_samples(); ++round) {
      std::this_thread::sleep_for(1100us);
      co_await weft::yield();
    }
  };
  ex.run(weft::when_all(slow, slow, slow, slow));
  const weft::executor_stats stats = ex.stats();
  CHECK(stats.slice_length.quantile(0.5) >= 3ms);
  CHECK(stats.scheduling_delay.count >= 4);
  CHECK(stats.scheduling_delay.quantile(0.5) >= 10ms);  // Three slices ahead pass the 3 ms bound.
  CHECK(stats.busy_time >= 22ms);
}

TEST_CASE("steals, sleeps and I/O are counted") {
  weft::executor ex(undisturbed(2));
  ex.run([]() -> task<> {
    flag ran;
    auto other = weft::spawn(set_flag(ran));
    ran.block();
    co_await other;
    auto ends = weft::unix_stream::pair();
    char byte[1];
    const auto got = co_await weft::attempt(weft::with_timeout(1ms, ends.first.read(byte)));
    EXPECT(!got);
  });
  eventually([&] { return ex.stats().sleeps > 0 && ex.stats().steals + ex.stats().rescues > 0; });
  const weft::executor_stats stats = ex.stats();
  CHECK(stats.tasks_received > 0);
  CHECK(stats.io_submitted > 0);
  CHECK(stats.io_completed == stats.io_submitted);
}

TEST_CASE("a histogram's buckets include their upper ends") {
  weft::histogram samples;
  CHECK(samples.quantile(0.5) == 0ns);
  for (const std::chrono::nanoseconds each : {1000ns, 1000ns, 1001ns, 2'000'000'000ns})
    samples.add(each);
  CHECK(samples.quantile(0) == 1us);
  CHECK(samples.quantile(0.5) == 1us);
  CHECK(samples.quantile(0.75) == 3us);
  CHECK(samples.quantile(1) == std::chrono::nanoseconds::max());
}

TEST_CASE("metrics are well formed and distinct, whatever the groups are called") {
  weft::executor ex(quiet(2));
  ex.make_group("a\"b\\c\nd\xc3\xa9\xff\t", 1);
  std::mt19937_64 random(seed());
  for (int count = 0; count < 20; ++count) {
    std::string name = std::to_string(count) + ' ';
    for (int letter = 0; letter < 12; ++letter) name += static_cast<char>(random());
    ex.run(weft::spawn_options{.group = ex.make_group(name, 1)}, yield_times, 3);
  }
  const std::string text = weft::to_prometheus(ex.stats());
  CHECK(has(text, "weft_group_weight{group=\"a\\\"b\\\\c\\nd\xc3\xa9\\\\xff\\\\x09\"} 1\n"));
  CHECK(has(text, "\nweft_tasks_spawned_total 20\n"));
  CHECK(has(text, "weft_worker_slice_seconds_bucket{worker=\"1\",le=\"+Inf\"} "));

  std::set<std::string> series;
  std::istringstream lines(text);
  for (std::string each; std::getline(lines, each);) {
    if (each.starts_with("# HELP weft_") || each.starts_with("# TYPE weft_")) continue;
    EXPECT(each.starts_with("weft_"));
    EXPECT(series.insert(each.substr(0, each.rfind(' '))).second);
  }

  std::FILE* linter = ::popen(  // NOLINT(cert-env33-c)
      "if command -v promtool >/dev/null; then promtool check metrics; else cat >/dev/null; fi",
      "w");
  REQUIRE(linter != nullptr);
  std::fputs(text.c_str(), linter);
  CHECK(::pclose(linter) == 0);
}
