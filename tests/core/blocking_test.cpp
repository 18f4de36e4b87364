#include <pthread.h>
#include <sched.h>
#include <filesystem>
#include <fstream>
#include <latch>
#include <memory>
#include <ranges>
#include <set>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::blocking;

namespace {

std::size_t blocking_threads() {
  std::size_t count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(thread.path() / "comm"), name);
    if (name == "weft-blocking") ++count;
  }
  return count;
}

void hold(flag& started, flag& released) {
  started.set();
  released.block();
}

}  // namespace

TEST_CASE("blocking gives a value, a reference or an exception, and owns its arguments") {
  weft::run([]() -> task<> {
    const auto length = [](const std::string& text, std::size_t more) {
      return text.size() + more;
    };
    const std::size_t sum = co_await blocking(length, "converted and kept until the call ends", 2U);
    EXPECT(sum == 40);
    const auto moved = co_await blocking([](auto box) { return box; }, std::make_unique<int>(3));
    EXPECT(*moved == 3);
    int number = 0;
    const auto bump = [](int& target) -> int& { return ++target; };
    const int& same = co_await blocking(bump, std::ref(number));
    EXPECT(&same == &number && number == 1);
    const auto ending = co_await ending_of(blocking([] { throw std::runtime_error("disk"); }));
    EXPECT(ending == "disk");
    const auto failed = co_await weft::attempt(
        blocking([] { throw std::system_error(make_error_code(std::errc::io_error)); }));
    EXPECT(failed.error() == std::errc::io_error);
  });
}

TEST_CASE("blocking calls run side by side while the only worker goes on") {
  std::latch together(9);
  weft::run({.workers = 1}, [&]() -> task<> {
    std::vector<weft::join_handle<>> calls(8);
    for (auto& call : calls) call = weft::spawn(blocking([&] { together.arrive_and_wait(); }));
    co_await weft::sleep(1ms);
    together.count_down();
    co_await weft::when_all(calls);
  });
}

TEST_CASE(
    "no more threads run blocking calls than the limit, and one call after another needs one") {
  const bool at_once = GENERATE(false, true);
  std::vector<std::thread::id> threads(60);
  weft::run({.blocking_threads = 3, .blocking_idle_time = 1h}, [&]() -> task<> {
    co_await weft::for_each(threads, at_once ? 60 : 1, [](std::thread::id& id) {
      return blocking([&id] { id = std::this_thread::get_id(); });
    });
  });
  CHECK(std::set(threads.begin(), threads.end()).size() <= (at_once ? 3U : 1U));
  CHECK_THROWS_WITH(weft::executor({.blocking_threads = 0}), contains("blocking_threads"));
}

TEST_CASE("a cancel removes a blocking call that has not started, and waits for one that has") {
  flag started;
  flag released;
  weft::executor ex({.blocking_threads = 1});
  auto running = ex.spawn(blocking([&] { return hold(started, released), 7; }));
  started.block();
  ex.run([&]() -> task<> {
    const auto queued =
        co_await weft::attempt(weft::with_timeout(1ms, blocking([] { EXPECT(false); })));
    EXPECT(queued.error() == weft::errc::deadline);
    running.cancel();
    co_await weft::sleep(1ms);
  });
  CHECK(!running.done());
  CHECK(ex.blocking_pool().pending() == 1);
  released.set();
  CHECK(running.get() == 7);
}

TEST_CASE("an abandoned call runs on, and the executor waits for it and frees it") {
  flag started;
  flag released;
  std::atomic<int> alive = 0;
  {
    weft::executor ex;
    const auto call = [&](counted held) { return hold(started, released), held; };
    auto handle = ex.spawn(weft::detail::make_blocking<true>(call, counted(alive)));
    started.block();
    handle.cancel();
    CHECK(ended_by_cancellation(handle));
    CHECK(ex.blocking_pool().pending() == 0);
    CHECK(alive > 0);
    released.set();
  }
  CHECK(alive == 0);
}

TEST_CASE("a blocking call that races its timeout either ran and says so, or never ran") {
  weft::options chosen = scattered(2);
  chosen.blocking_threads = 2;
  chosen.blocking_idle_time = 20us;
  weft::run(chosen, weft::for_each(std::views::iota(0, 600), 4, [](int round) -> task<> {
              const auto span = 1us * ((seed() + static_cast<unsigned>(round) * 37) % 100);
              bool ran = false;
              const auto call =
                  co_await weft::attempt(weft::with_timeout(span, blocking([&] { ran = true; })));
              EXPECT(call.has_value() == ran);
              const auto loose = co_await weft::attempt(weft::with_timeout(
                  span, weft::detail::make_blocking<true>([] { return std::string(99, 'x'); })));
              EXPECT(!loose || loose->size() == 99);
            }));
}

TEST_CASE("blocking threads may use every CPU, and exit when idle") {
  cpu_set_t allowed;
  REQUIRE(::sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  weft::executor ex({.workers = CPU_COUNT(&allowed), .blocking_idle_time = 1ms});
  for (int round = 0; round < 2; ++round) {
    ex.run(blocking([&] {
      cpu_set_t own;
      EXPECT(::sched_getaffinity(0, sizeof own, &own) == 0 && CPU_EQUAL(&own, &allowed));
      EXPECT(blocking_threads() > 0);
    }));
    while (blocking_threads() > 0) std::this_thread::sleep_for(1ms);
  }
}

TEST_CASE("a refused thread fails the blocking call, and a later call works") {
  if (weft::detail::address_sanitizer || weft::detail::thread_sanitizer) return;
  CHECK(run_in_child([] {
          weft::run([]() -> task<> {
            pthread_attr_t usual;
            pthread_attr_t impossible;
            ::pthread_getattr_default_np(&usual);
            ::pthread_attr_init(&impossible);
            ::pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
            ::pthread_setattr_default_np(&impossible);
            const auto ending = co_await ending_of(blocking([] { EXPECT(false); }));
            EXPECT(ending.starts_with("starting a thread for a blocking call"));
            ::pthread_setattr_default_np(&usual);
            const int later = co_await blocking([] { return 1; });
            EXPECT(later == 1);
          });
        }).succeeded());
}

TEST_CASE("without threads, blocking calls run when and in the order that the pool's owner says") {
  weft::executor ex;
  weft::detail::blocking_pool& pool = ex.blocking_pool();
  pool.forbid_threads();
  std::string order;
  std::vector<weft::join_handle<>> calls;
  for (const char name : {'a', 'b'}) {
    calls.push_back(ex.spawn(blocking([&order, name] { order += name; })));
    while (pool.queued() < calls.size()) std::this_thread::sleep_for(100us);
  }
  CHECK(pool.pending() == 2);
  CHECK(!pool.run_queued(2));
  CHECK((pool.run_queued(1) && pool.run_queued()));
  for (auto& call : calls) call.get();
  CHECK(order == "ba");
  CHECK(pool.pending() == 0);
}

TEST_CASE("destroying an executor from its own blocking call aborts with the reason") {
  const auto child = run_in_child([] {
    auto ex = std::make_unique<weft::executor>();
    ex->run(blocking([&] { ex.reset(); }));
  });
  CHECK(child.aborted());
  CHECK_THAT(child.errors, contains("its own blocking call"));
}
