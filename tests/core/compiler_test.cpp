// What compilers are known to get wrong about coroutines. docs/tasks.md lists the forms to avoid.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

int evaluations = 0;

task<bool> answer(bool value) {
  ++evaluations;
  co_await weft::yield();
  co_return value;
}

task<> await_into_name() {
  const bool value = co_await answer(true);
  if (value) ++evaluations;
}
task<> await_in_expect() {
  EXPECT(co_await answer(true));
  ++evaluations;
}
task<> await_in_declaring_while() {
  while (const bool more = co_await answer(evaluations < 1)) EXPECT(more);
}
task<> await_in_named_and() {
  const bool both = co_await answer(false) && co_await answer(true);
  if (!both) ++evaluations;
}
task<> await_in_ternary() {
  co_await answer(true) ? co_await answer(true) : co_await answer(false);
}

#if defined(__clang__) || __GNUC__ >= 13
task<> await_in_if() {
  if (co_await answer(true) || co_await answer(true)) ++evaluations;
}
task<> await_in_while() {
  while (co_await answer(evaluations < 1)) {
  }
}
#endif
#ifdef __clang__
task<> await_in_nested_and() {
  evaluations += (co_await answer(false) && co_await answer(true)) ? 9 : 1;
}
#endif

struct alignas(64) wide {
  wide() noexcept { check(); }
  wide(const wide& /*other*/) noexcept { check(); }
  wide& operator=(const wide&) = default;
  ~wide() = default;
  void check() const noexcept { EXPECT(reinterpret_cast<std::uintptr_t>(this) % 64 == 0); }
};

int count_with_token() {
  int shared = 0;
  const weft::channel<int> token(1);
  token.try_send(0);
  const auto add = [&]() -> task<> {
    for (int round = 0; round < 1000; ++round) {
      co_await token.recv();
      ++shared;
      co_await token.send(0);
    }
  };
  weft::run(undisturbed(2), weft::when_all(weft::run_on(0, add), weft::run_on(1, add)));
  return shared;
}

/// The tasks take turns, because ThreadSanitizer can miss two writes at the very same moment. The
/// turns are relaxed, so they order nothing.
void count_in_a_race() {
  volatile int shared = 0;
  std::atomic<int> turn = 0;
  const auto add = [&](int first) -> task<> {
    for (int mine = first; mine < 20; mine += 2) {
      while (turn.load(std::memory_order_relaxed) != mine) std::this_thread::yield();
      shared = shared + 1;
      turn.store(mine + 1, std::memory_order_relaxed);
    }
    co_return;
  };
  weft::run(undisturbed(2), weft::when_all(weft::run_on(0, add, 0), weft::run_on(1, add, 1)));
}

}  // namespace

TEST_CASE("an await in a condition runs as often as the language says") {
  const auto count = [](task<> (*form)()) {
    evaluations = 0;
    weft::run({.workers = 1}, form);
    return evaluations;
  };
  CHECK(count(await_into_name) == 2);
  CHECK(count(await_in_expect) == 2);
  CHECK(count(await_in_declaring_while) == 2);
  CHECK(count(await_in_named_and) == 2);
  CHECK(count(await_in_ternary) == 2);
#if defined(__clang__) || __GNUC__ >= 13
  CHECK(count(await_in_if) == 2);
  CHECK(count(await_in_while) == 2);
#endif
#ifdef __clang__
  CHECK(count(await_in_nested_and) == 2);
#endif
}

TEST_CASE("an awaited pair or tuple that is unpacked into names is destroyed once a round") {
  std::atomic<int> alive = 0;
  const auto one = [&]() -> task<counted> { co_return counted(alive); };
  const auto two = [&]() -> task<std::pair<counted, int>> { co_return {counted(alive), 1}; };
  weft::run([&]() -> task<> {
    for (int round = 0; round < 10; ++round) {
      EXPECT(alive == 0);
      const auto [owner, number] = co_await two();
      const auto [left, right] = co_await weft::when_all(one, one);
      co_await weft::yield();
      EXPECT(alive == 3 && number == 1);
    }
  });
  CHECK(alive == 0);
}

TEST_CASE("frames are aligned as new aligns, and what the library keeps as its type demands") {
  static const wide original;
  const weft::channel<wide> values(4);
  const auto take = [](const wide& kept) -> task<> {
    const std::max_align_t local{};
    co_await weft::yield();
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&local);
    EXPECT(address % alignof(std::max_align_t) == 0);
    kept.check();
  };
  const auto give = []() -> task<wide> { co_return original; };
  weft::executor ex;
  std::vector<weft::join_handle<>> handles;
  for (int round = 0; round < 50; ++round) {
    handles.push_back(ex.spawn(take, original));
    ex.spawn(give).get().check();
    ex.run(values.send(original));
    values.try_recv()->check();
  }
  for (auto& handle : handles) handle.get();
}

TEST_CASE("plain data that tasks hand over is no race, and ThreadSanitizer sees a real one") {
  CHECK(count_with_token() == 2000);
  if (!weft::detail::thread_sanitizer) return;
  CHECK_THAT(run_in_child(count_in_a_race).errors, contains("data race"));
}
