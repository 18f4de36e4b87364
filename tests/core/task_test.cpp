#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

task<long> sum_down_from(int depth) {
  if (depth == 0) co_return 0;
  const long below = co_await sum_down_from(depth - 1);
  co_return below + depth;
}

task<> descend_then(int depth, task<> (*bottom)()) {
  task<> next = depth == 0 ? bottom() : descend_then(depth - 1, bottom);
  co_await std::move(next);
}

task<> nest_children(int depth, flag& at_bottom) {
  if (depth > 0) co_await weft::when_all(nest_children(depth - 1, at_bottom));
  at_bottom.set();
  co_await forever();
}

struct alignas(128) wide {
  int value = 0;
  explicit wide(int given) : value(given) { check(); }
  wide(const wide& other) : value(other.value) { other.check(); }
  void check() const { EXPECT(reinterpret_cast<std::uintptr_t>(this) % alignof(wide) == 0); }
};

struct chain {
  int value = 0;
  task<chain> rest;
  weft::join_handle<chain> running;
};

task<chain> chain_of(int value, task<chain> rest) { co_return chain{value, std::move(rest), {}}; }

struct never_defined;

}  // namespace

TEST_CASE("a task does nothing until it is awaited, and frees its arguments if it never is") {
  flag ran;
  std::atomic<int> alive = 0;
  {
    const task<> lazy = set_flag(ran);
    task<> holder = forever_with(counted(alive));
    CHECK(alive == 1);
    holder = forever_with(counted(alive));
    CHECK(alive == 1);
  }
  CHECK(!ran);
  CHECK(alive == 0);
}

TEST_CASE("a task gives values, move-only values, braced values and references") {
  int target = 1;
  weft::run([&]() -> task<> {
    const auto owner = []() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(7); };
    const auto braced = []() -> task<std::pair<int, std::string>> { co_return {1, "one"}; };
    const auto lend = [&]() -> task<int&> {
      co_await weft::yield();
      co_return target;
    };
    const auto owned = co_await owner();
    const auto pair = co_await braced();
    const int& lent = co_await lend();
    EXPECT(*owned == 7 && pair.second == "one" && &lent == &target);
  });
}

TEST_CASE("an over-aligned result is kept at its alignment") {
  const auto make = []() -> task<wide> { co_return wide(5); };
  weft::executor ex({.workers = 1});
  std::vector<weft::join_handle<wide>> handles(20);
  for (auto& handle : handles) handle = ex.spawn(make);
  for (auto& handle : handles) CHECK(handle.get().value == 5);
}

TEST_CASE("an exception reaches the caller, which may go on awaiting") {
  weft::run([]() -> task<> {
    const std::string ending = co_await ending_of(fail_with("first"));
    const int value = co_await after_a_yield(2);
    EXPECT(ending == "first" && value == 2);
  });
  CHECK_THROWS_AS(weft::run([]() -> task<> { co_return throw 42; }), int);
}

TEST_CASE("a callee's arguments are gone when its caller goes on") {
  std::atomic<int> alive = 0;
  weft::run([&]() -> task<> {
    task<> callee = [](counted) -> task<> { co_await weft::yield(); }(counted(alive));
    co_await callee;
    EXPECT(alive == 0 && !callee);
  });
}

TEST_CASE("awaiting a task or an operation twice is misuse") {
  const auto task_twice = []() -> task<> {
    task<int> once = at_once(1);
    co_await once;
    co_await once;
  };
  const auto operation_twice = []() -> task<> {
    auto once = weft::sleep(1us);
    co_await once;
    co_await once;
  };
  CHECK_THROWS_WITH(weft::run(task_twice), contains("awaited or spawned only once"));
  CHECK_THROWS_WITH(weft::run(operation_twice), contains("awaited only once"));
  CHECK_THROWS_WITH(weft::run(task<>()), contains("this one is empty"));
}

TEST_CASE("an operation converts to a task") {
  std::vector<task<>> naps;
  naps.emplace_back(weft::sleep(1ms));
  const auto start = weft::clock::now();
  weft::run(std::move(naps.front()));
  CHECK(weft::clock::now() - start >= 1ms);
}

TEST_CASE("a long loop of awaits that end at once uses bounded stack") {
  const int outcome = weft::run([]() -> task<int> {
    int total = 0;
    for (int round = 0; round < 300'000; ++round) total += co_await at_once(1);
    co_return total;
  });
  CHECK(outcome == 300'000);
}

TEST_CASE("deep recursion returns, fails and is cancelled on bounded stack") {
  weft::executor ex;
  CHECK(ex.run(sum_down_from, 100'000) == 5'000'050'000);
  CHECK_THROWS_WITH(ex.run(descend_then(10'000, [] { return fail_with("bottom"); })), "bottom");

  flag at_bottom;
  auto nest = ex.spawn(nest_children(20'000, at_bottom));
  at_bottom.block();
  nest.cancel();
  CHECK(ended_by_cancellation(nest));
}

TEST_CASE("a long chain of tasks that each wake the next uses bounded stack") {
  constexpr int length = 50'000;
  const int outcome = weft::run({.workers = 1}, []() -> task<int> {
    const weft::channel<int> start(1);
    auto last = weft::spawn([&]() -> task<int> { co_return *co_await start.recv(); });
    for (int link = 0; link < length; ++link) {
      last = weft::spawn(
          [](weft::join_handle<int> before) -> task<int> { co_return co_await before + 1; },
          std::move(last));
    }
    co_await weft::yield();
    co_await start.send(0);
    co_return co_await last;
  });
  CHECK(outcome == length);
}

TEST_CASE("a task may be held where its value's type is incomplete") {
  const task<never_defined> opaque;
  CHECK(!opaque);
  CHECK(weft::run(weft::run(chain_of(1, chain_of(2, {}))).rest).value == 2);
}
