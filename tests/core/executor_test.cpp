#include <sched.h>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include <weft/detail/os/thread.hpp>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// What an executor with default options makes of one environment variable.
std::string outcome_with(const char* name, const char* value) {
  const char* before = std::getenv(name);
  const std::optional<std::string> saved =
      before ? std::optional<std::string>(before) : std::nullopt;
  const at_scope_exit restore(
      [&] { saved ? ::setenv(name, saved->c_str(), 1) : ::unsetenv(name); });
  ::setenv(name, value, 1);
  try {
    const weft::executor ex;
    if (std::string_view(name) == "WEFT_WORKERS") return std::to_string(ex.workers());
    return std::string(to_string(ex.backend()));
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

task<std::vector<unsigned>> own_cpus() { co_return weft::detail::allowed_cpus(); }

}  // namespace

TEST_CASE("an executor runs work on the workers that it was asked for") {
  weft::executor ex({.workers = 3, .backend = weft::backend::epoll});
  CHECK(ex.workers() == 3);
  CHECK(ex.backend() == weft::backend::epoll);
  for (unsigned index = 0; index < 3; ++index) {
    CHECK(ex.run(weft::spawn_options{.worker = index}, [&]() -> task<bool> {
      co_return weft::this_worker() == index && &weft::this_executor() == &ex;
    }));
  }
}

TEST_CASE("WEFT_WORKERS takes a whole number, with spaces around it") {
  const std::string by_default =
      std::to_string(weft::detail::usable_cpus(weft::detail::allowed_cpus().size()));
  for (const char* value : {"3", " 3\t\n", "003"})
    CHECK(outcome_with("WEFT_WORKERS", value) == "3");
  for (const char* value : {"", "  ", "0"})
    CHECK(outcome_with("WEFT_WORKERS", value) == by_default);
  for (const char* value : {"-1", "two", "2x", "1.5", "1 2", "0x2", "1025", "99999999999999999999"})
    CHECK_THAT(outcome_with("WEFT_WORKERS", value),
               contains("WEFT_WORKERS") && contains(value) && contains("from 0 to 1024"));
}

TEST_CASE("WEFT_BACKEND takes a name in any case, with spaces around it") {
  for (const char* value : {"epoll", "EPOLL", " ePoll\n"})
    CHECK(outcome_with("WEFT_BACKEND", value) == "epoll");
  const std::string best = outcome_with("WEFT_BACKEND", "");
  CHECK(best != "automatic");
  CHECK(outcome_with("WEFT_BACKEND", "Automatic ") == best);
  if (best == "io_uring") CHECK(outcome_with("WEFT_BACKEND", " IO_URING") == best);
  for (const char* value : {"kqueue", "e poll", "epoll,io_uring"})
    CHECK_THAT(outcome_with("WEFT_BACKEND", value), contains(value) && contains("io_uring, epoll"));
}

TEST_CASE("options beat the environment") {
  CHECK(run_in_child([] {
          ::setenv("WEFT_WORKERS", "many", 1);
          ::setenv("WEFT_BACKEND", "kqueue", 1);
          EXPECT(weft::executor({.workers = 2, .backend = weft::backend::epoll}).workers() == 2);
        }).succeeded());
}

TEST_CASE("bad options are refused") {
  CHECK_THROWS_AS(weft::options{.workers = -1}, std::invalid_argument);
  CHECK_THROWS_AS(weft::options{.workers = std::size_t{1} << 32}, std::invalid_argument);
  CHECK_THROWS_WITH(weft::executor({.time_slice = 0s}), contains("time_slice"));
  CHECK_THROWS_WITH(weft::executor({.time_slice = -1ms}), contains("time_slice"));
  CHECK(weft::run({.time_slice = 1ns}, after_a_yield, 1) == 1);
  CHECK(weft::run({.time_slice = std::chrono::nanoseconds::max()}, after_a_yield, 1) == 1);
}

TEST_CASE("the default workers keep to the affinity mask") {
  const std::vector<unsigned> last{weft::detail::allowed_cpus().back()};
  CHECK(run_in_child([&] {
          ::unsetenv("WEFT_WORKERS");
          weft::detail::run_on_cpus(last);
          weft::executor ex;
          EXPECT(ex.workers() == 1 && ex.run(own_cpus) == last);
        }).succeeded());
}

TEST_CASE("workers are pinned only when they fill the mask") {
  const std::vector<unsigned> cpus = weft::detail::allowed_cpus();
  weft::executor filling({.workers = cpus.size()});
  for (std::size_t index = 0; index < cpus.size(); ++index)
    CHECK(filling.run(weft::spawn_options{.worker = index}, own_cpus) == std::vector{cpus[index]});
  CHECK(weft::run({.workers = cpus.size(), .pin = false}, own_cpus) == cpus);
  CHECK(weft::run({.workers = cpus.size() + 1}, own_cpus) == cpus);
  CHECK(weft::detail::allowed_cpus() == cpus);
}

TEST_CASE("blocking entry points are refused on a worker, and task functions off one") {
  weft::executor ex({.workers = 2});
  const auto refusal_of = [&](auto call) {
    return ex.run(
        ending_of([](auto inside) -> task<> { co_return static_cast<void>(inside()); }(call)));
  };
  CHECK_THAT(refusal_of([&] { return ex.run(at_once, 1); }), contains("would block a worker"));
  CHECK_THAT(refusal_of([] { return weft::run(at_once, 1); }), contains("would block a worker"));
  CHECK_THAT(refusal_of([] { return weft::spawn(at_once, 1).get(); }),
             contains("co_await the handle"));
  CHECK_THROWS_WITH(weft::this_executor(), contains("outside a task"));
  CHECK_THROWS_WITH(weft::this_worker(), contains("outside a task"));
}

TEST_CASE("destroying an executor from one of its tasks aborts with the reason") {
  const auto child = run_in_child([] {
    auto ex = std::make_unique<weft::executor>();
    ex->run([&]() -> task<> { co_return ex.reset(); });
  });
  CHECK(child.aborted());
  CHECK_THAT(child.errors, contains("destroyed by one of its own tasks"));
}

TEST_CASE("a task can spawn on another executor and await the result") {
  weft::executor near({.workers = 1});
  weft::executor far({.workers = 2});
  near.run([&]() -> task<> {
    for (int round = 0; round < 100; ++round) {
      const bool was_far =
          co_await far.spawn([&]() -> task<bool> { co_return &weft::this_executor() == &far; });
      EXPECT(was_far && &weft::this_executor() == &near);
    }
  });
}

TEST_CASE("destroying an executor ends every waiting task and releases its descriptors") {
  std::atomic<int> alive = 0;
  std::atomic<unsigned> started = 0;
  const weft::channel<int> silent;
  const auto wait = [&](unsigned way, counted) -> task<> {
    ++started;
    if (way == 0) co_await weft::sleep(1h);
    if (way == 1) co_await silent.recv();
    if (way == 2) co_await weft::when_all(forever, weft::with_timeout(1h, silent.recv()));
    if (way == 3) co_await weft::spawn(forever_with, counted(alive));
    for (;;) co_await weft::yield();
  };
  const std::size_t descriptors = open_descriptors();
  {
    weft::executor ex({.workers = 3});
    for (unsigned index = 0; index < 300; ++index)
      ex.spawn({.worker = index % 3}, wait, index % 5, counted(alive)).detach();
    while (started < 200) std::this_thread::yield();
  }
  CHECK(alive == 0);
  CHECK(open_descriptors() == descriptors);
  CHECK(silent.try_send(1) == weft::send_status::full);
}

TEST_CASE("what is spawned during shutdown runs or is destroyed, and its handle ends") {
  std::atomic<int> alive = 0;
  std::vector<weft::join_handle<>> from_thread;
  std::vector<weft::join_handle<>> from_destructors(20);
  flag started, stopping, thread_is_done;
  std::thread outsider;
  {
    weft::executor ex({.workers = 3});
    for (auto& handle : from_destructors) {
      ex.spawn([&]() -> task<> {
          const at_scope_exit last_act([&] { handle = weft::spawn(forever_with, counted(alive)); });
          co_await forever();
        }).detach();
    }
    // This one holds the destructor up for as long as the other thread uses the executor.
    ex.spawn([&]() -> task<> {
        co_await until_cancelled(started);
        stopping.set();
        thread_is_done.block();
      }).detach();
    started.block();
    outsider = std::thread([&] {
      for (int late = 0; late < 100;) {
        if (from_thread.size() == 1000) stopping.block();
        late += stopping ? 1 : 0;
        from_thread.push_back(ex.spawn(forever_with, counted(alive)));
      }
      thread_is_done.set();
    });
  }
  outsider.join();
  CHECK(alive == 0);
  for (auto& handle : from_thread) REQUIRE(ended_by_cancellation(handle));
  for (auto& handle : from_destructors) REQUIRE(ended_by_cancellation(handle));
}

TEST_CASE("a waiter may destroy the executor as soon as it has been woken") {
  for (int round = 0; round < 50; ++round) {
    std::thread waker;
    const auto received = weft::run({.workers = 2}, [&]() -> task<std::optional<int>> {
      const weft::channel<int> reply(1);
      waker = std::thread([reply, round] { reply.try_send(round); });
      co_return co_await reply.recv();
    });
    waker.join();
    REQUIRE(received == round);
  }
}
