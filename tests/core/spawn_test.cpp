#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// Collects what reaches `on_unhandled`.
struct unhandled_log {
  weft::options options() {
    return {.workers = 2, .on_unhandled = [this](const weft::unhandled_error& report) {
              const std::lock_guard lock(mutex);
              reports.push_back(report);
              arrived.set();
            }};
  }

  std::mutex mutex;
  std::vector<weft::unhandled_error> reports;
  flag arrived;
};

task<int> shrug_off_cancellation(flag& started) {
  co_await until_cancelled(started);
  co_return 1;
}

task<> wait_in_way(std::size_t way) {
  const weft::channel<int> silent;
  auto endless = weft::spawn(forever);
  co_await weft::yield();
  if (way == 0) co_await weft::sleep(1h);
  if (way == 1) co_await silent.recv();
  if (way == 2) co_await silent.send(1);
  if (way == 3) co_await endless;
  if (way == 4) co_await endless.finished();
  if (way == 5) co_await weft::when_all(forever, forever);
  if (way == 6) co_await weft::with_timeout(1h, forever);
  if (way == 7) co_await weft::with_timeout(1h, silent.recv());
  if (way == 8) co_await weft::select(silent.recv(), weft::sleep(1h));
  if (way == 9) co_await weft::with_scope([](weft::scope& s) { return s.spawn(forever); });
  if (way == 10)
    for (;;) co_await weft::yield();
  if (way == 11)
    for (;;) co_await weft::checkpoint();
}
constexpr std::size_t ways_to_wait = 12;

}  // namespace

TEST_CASE("a handle gives its task's value or exception, to a task or a thread") {
  weft::executor ex;
  CHECK(ex.spawn(after_a_yield, 1).get() == 1);
  CHECK_THROWS_WITH(ex.spawn(fail_with, "thrown").get(), "thrown");
  ex.run([]() -> task<> {
    auto handle = weft::spawn(after_a_yield, 2);
    co_await handle.finished();
    co_await handle.finished();
    EXPECT(handle.done());
    const int value = co_await handle;
    const std::string ending = co_await ending_of(weft::spawn(fail_with, "thrown"));
    EXPECT(value == 2 && ending == "thrown");
  });
}

TEST_CASE("dropping or overwriting a handle cancels its task, and detaching does not") {
  weft::run({.workers = 1}, []() -> task<> {
    std::atomic<int> alive = 0;
    auto handle = weft::spawn(forever_with, counted(alive));
    handle = weft::spawn(forever_with, counted(alive));
    handle = {};
    EXPECT(alive > 0);
    while (alive > 0) co_await weft::yield();

    flag finished;
    handle = weft::spawn([&]() -> task<> {
      co_await weft::sleep(1ms);
      finished.set();
    });
    handle.detach();
    EXPECT(!handle);
    co_await finished.wait();
  });
}

TEST_CASE("awaiting a cancelled task fails without cancelling the caller") {
  weft::run([]() -> task<> {
    auto handle = weft::spawn({.name = "idler"}, forever);
    handle.cancel();
    const auto joined = co_await weft::attempt(handle);
    EXPECT(joined.error() == std::errc::operation_canceled);
    const std::string message = co_await ending_of(std::move(handle));
    EXPECT(message.find("idler") != std::string::npos);
  });
}

TEST_CASE("cancelling the await of a handle cancels the task, and its result is kept") {
  weft::executor ex({.workers = 1});
  flag started;
  auto outer = ex.spawn(
      [&]() -> task<int> { co_return co_await weft::spawn(shrug_off_cancellation(started)); });
  started.block();
  outer.cancel();
  outer.cancel();
  CHECK(outer.get() == 1);
}

TEST_CASE("a cancelled task joins one that had ended, but only waits for one that had not") {
  weft::run({.workers = 1}, weft::with_scope([](weft::scope& s) -> task<> {
              auto ended = weft::spawn(at_once, 1);
              co_await ended.finished();
              s.cancel();
              const int first = co_await ended;
              auto unstarted = weft::spawn(at_once, 3);
              try {
                co_await unstarted;
                EXPECT(false);
              } catch (const weft::cancelled&) {
              }
              const int kept = co_await unstarted;
              EXPECT(first == 1 && kept == 3);
            }));
}

TEST_CASE("a timeout on finished leaves the task running") {
  weft::run([]() -> task<> {
    const weft::channel<int> input(1);
    auto handle = weft::spawn(input.recv());
    const auto waited = co_await weft::attempt(weft::with_timeout(1ms, handle.finished()));
    EXPECT(waited.error() == weft::errc::deadline && !handle.done());
    co_await input.send(5);
    const auto received = co_await handle;
    EXPECT(received == 5);
  });
}

TEST_CASE("waits on finished outlast the handle") {
  enum class parting { drop, detach, join };
  const parting way = GENERATE(parting::drop, parting::detach, parting::join);
  weft::run(scattered(2), [&]() -> task<> {
    for (int round = 0; round < 200; ++round) {
      weft::event go;
      auto handle = weft::spawn(go.wait());
      auto plain = weft::spawn(handle.finished());
      auto timed = weft::spawn(weft::with_timeout(1h, handle.finished()));
      auto chosen = weft::spawn(weft::select(handle.finished(), weft::sleep(1h)));
      auto withdrawn = weft::spawn(handle.finished());
      auto late = handle.finished();
      for (int turn = 0; turn < round % 4; ++turn) co_await weft::yield();
      withdrawn.cancel();
      go.set();
      if (way == parting::join) co_await handle;
      if (way == parting::detach) handle.detach();
      handle = {};
      const auto ended = co_await weft::when_all(plain, timed, chosen, withdrawn.finished());
      EXPECT(std::get<2>(ended).index() == 0);
      co_await std::move(late);
    }
  });
}

TEST_CASE("a wait on finished keeps no result, and may outlast the executor") {
  std::atomic<int> alive = 0;
  std::optional<decltype(weft::join_handle<>().finished())> early;
  std::optional<decltype(weft::join_handle<>().finished())> late;
  {
    weft::executor ex;
    flag go;
    auto handle = ex.spawn([&]() -> task<counted> {
      co_await go.wait();
      co_return counted(alive);
    });
    early.emplace(handle.finished());
    go.set();
    ex.run(handle.finished());
    late.emplace(handle.finished());
  }
  CHECK(alive == 0);
  CHECK(weft::run(weft::select(std::move(*early), weft::otherwise)).index() == 0);
  CHECK(weft::run(weft::select(std::move(*late), weft::otherwise)).index() == 0);
}

TEST_CASE("once cancelled, every later await throws") {
  weft::executor ex;
  flag started;
  auto handle = ex.spawn([&]() -> task<int> {
    const weft::channel<int> roomy(1);
    int thrown = 0;
    started.set();
    for (int way = 0; way < 7; ++way) {
      try {
        if (way == 0) co_await forever();
        if (way == 1) co_await at_once(1);
        if (way == 2) co_await weft::yield();
        if (way == 3) co_await weft::checkpoint();
        if (way == 4) co_await weft::sleep(0s);
        if (way == 5) co_await roomy.send(1);
        if (way == 6) co_await weft::when_all(at_once(1));
      } catch (const weft::cancelled&) {
        ++thrown;
      }
    }
    co_return thrown;
  });
  started.block();
  handle.cancel();
  CHECK(handle.get() == 7);
}

TEST_CASE("a cancel before the start, between waits or on entering one always ends the task") {
  weft::executor ex({.workers = 1});
  ex.run([]() -> task<> {
    for (std::size_t way = 0; way < ways_to_wait; ++way) {
      for (int head_start = 0; head_start < 4; ++head_start) {
        auto handle = weft::spawn(wait_in_way, way);
        for (int turn = 0; turn < head_start; ++turn) co_await weft::yield();
        handle.cancel();
        const auto joined = co_await weft::attempt(handle);
        EXPECT(joined.error() == std::errc::operation_canceled);
      }
    }
  });
}

TEST_CASE("a cancel from a thread ends the task whenever it lands") {
  weft::executor ex(scattered(2));
  std::mt19937_64 random(seed());
  for (int round = 0; round < 20; ++round) {
    std::vector<weft::join_handle<>> handles(ways_to_wait);
    for (std::size_t way = 0; way < ways_to_wait; ++way) handles[way] = ex.spawn(wait_in_way, way);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 100));
    for (auto& handle : handles) handle.cancel();
    for (auto& handle : handles) REQUIRE(ended_by_cancellation(handle));
  }
}

TEST_CASE("an exception that nobody observed is reported once, with the task's name") {
  unhandled_log log;
  {
    weft::executor ex(log.options());
    CHECK_THROWS(ex.run(fail_with, "observed"));
    auto handle = ex.spawn({.name = std::string("careless")}, fail_with, "lost");
    SECTION("detached") {
      handle.detach();
      log.arrived.block();
    }
    SECTION("dropped after the end") { ex.run(handle.finished()); }
  }
  REQUIRE(log.reports.size() == 1);
  CHECK_THAT(log.reports[0].task, contains("careless") && contains("tasks.hpp"));
  CHECK_THROWS_WITH(std::rethrow_exception(log.reports[0]), "lost");
}

TEST_CASE("by default an unobserved exception is printed and ends the process") {
  const auto child = run_in_child([] {
    weft::executor ex;
    auto handle = ex.spawn({.name = "careless"}, fail_with, "lost");
    ex.run(handle.finished());
  });
  CHECK(child.aborted());
  CHECK_THAT(child.errors,
             contains("unhandled exception in task \"careless\"") && contains("lost"));
}

TEST_CASE("a handle outlives its executor") {
  unhandled_log log;
  weft::join_handle<int> finished;
  weft::join_handle<> failed;
  {
    weft::executor ex(log.options());
    finished = ex.spawn(at_once, 3);
    failed = ex.spawn(fail_with, "late");
    ex.run(weft::when_all(finished.finished(), failed.finished()));
  }
  finished.cancel();
  CHECK(finished.get() == 3);
  failed = {};
  CHECK(log.reports.size() == 1);
}

TEST_CASE("a pinned task and its structured children stay on their worker") {
  const auto stay = []() -> task<> {
    for (int turn = 0; turn < 50; ++turn) {
      EXPECT(weft::this_worker() == 2);
      co_await weft::yield();
    }
  };
  weft::executor ex(scattered(3));
  ex.run(weft::spawn_options{.worker = 2}, [&]() -> task<> {
    co_await weft::when_all(stay, stay, weft::with_timeout(1h, stay));
    co_await weft::with_scope([&](weft::scope& s) -> task<> {
      s.spawn(stay);
      co_await stay();
    });
  });
}

TEST_CASE("misuse of spawn and of handles is named") {
  weft::executor ex({.workers = 1});
  std::atomic<int> alive = 0;
  CHECK_THROWS_WITH(weft::spawn(forever), contains("use executor::spawn"));
  CHECK_THROWS_WITH(ex.spawn({.worker = 1}, forever_with, counted(alive)), contains("no worker 1"));
  CHECK(alive == 0);

  auto handle = ex.spawn(at_once, 1);
  CHECK(handle.get() == 1);
  CHECK_THROWS_WITH(handle.get(), contains("only once"));
  handle.detach();
  CHECK_THROWS_WITH(handle.done(), contains("detached or moved from"));
  CHECK_THAT(ex.run(ending_of(weft::join_handle<>())), contains("detached"));
}

TEST_CASE("a wait for a task's end still ends if the handle is detached meanwhile") {
  weft::run(undisturbed(1, /*rescue=*/false), []() -> task<> {
    weft::event released;
    auto awaited = weft::spawn(released.wait());
    auto observer = weft::spawn(awaited.finished());
    co_await weft::yield();
    awaited.detach();
    released.set();
    co_await observer;
  });
}
