#include <functional>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

task<> write_letters(std::string& log, char letter) {
  for (int turn = 0; turn < 3; ++turn) {
    log += letter;
    co_await weft::yield();
  }
}

task<> tick(int count) {
  while (count-- > 0) co_await weft::sleep(200us);
}

task<> loop_without_waiting(int way) {
  const weft::channel<int> roomy(1);
  const weft::channel<int> closed;
  closed.close();
  auto ended = weft::spawn(at_once, 0);
  for (;;) {
    if (way == 0) co_await at_once(1);
    if (way == 1) co_await weft::yield();
    if (way == 2) co_await weft::checkpoint();
    if (way == 3) co_await weft::sleep(0s);
    if (way == 4) co_await roomy.send(1);
    if (way == 4) co_await roomy.recv();
    if (way == 5) co_await closed.recv();
    if (way == 6) static_cast<void>(co_await weft::attempt(closed.send(1)));
    if (way == 7) co_await ended.finished();
    if (way == 8) co_await weft::select(roomy.recv(), weft::otherwise);
    if (way == 9) co_await weft::when_all(at_once(1), at_once(2));
    if (way == 10) co_await weft::when_all();
    if (way == 11) co_await weft::with_timeout(1h, at_once, 1);
    if (way == 12) co_await weft::with_scope([](weft::scope& s) { return s.spawn(at_once, 1); });
    if (way == 13) co_await weft::spawn(at_once, 1);
    if (way == 14) co_await std::suspend_never();
  }
}

}  // namespace

TEST_CASE("a yield goes behind every ready task") {
  std::string log;
  weft::executor ex({.workers = 1});
  ex.run(weft::with_scope([&](weft::scope& s) -> task<> {
    for (const char letter : {'a', 'b', 'c'}) s.spawn(write_letters(log, letter));
    co_return;
  }));
  CHECK(std::exchange(log, "") == "abcabcabc");
  ex.run(weft::when_all(write_letters(log, 'a'), write_letters(log, 'b'), write_letters(log, 'c')));
  CHECK(log == "abcabcabc");
}

TEST_CASE("a loop that never has to wait starves nobody and still times out") {
  const int way = GENERATE(range(0, 15));
  CAPTURE(way);
  weft::run({.workers = 1}, [&]() -> task<> {
    auto looping = weft::spawn(loop_without_waiting, way);
    co_await tick(3);
    const auto ending = co_await weft::attempt(weft::with_timeout(1ms, loop_without_waiting, way));
    EXPECT(ending.error() == weft::errc::deadline && !looping.done());
  });
}

TEST_CASE("two tasks that wake each other for ever leave room for bystanders") {
  const weft::channel<int> ball;
  int rallies = 0;
  weft::run({.workers = 1}, weft::with_scope([&](weft::scope& s) -> task<> {
              s.spawn([&]() -> task<> {
                for (;;) co_await ball.send(1);
              });
              s.spawn([&]() -> task<> {
                for (;; ++rallies) co_await ball.recv();
              });
              for (int turn = 1; turn <= 100; ++turn) {
                co_await weft::yield();
                EXPECT(rallies <= 2 * turn);
              }
              co_await tick(3);
              EXPECT(rallies > 0);
              s.cancel();
            }));
}

TEST_CASE("an outsider's task starts although every worker is full of self-renewing tasks") {
  const std::function<task<>()> renew = [&]() -> task<> { co_return weft::spawn(renew).detach(); };
  weft::executor ex(undisturbed(2, false));
  for (unsigned worker = 0; worker < 4; ++worker)
    ex.run(weft::spawn_options{.worker = worker % 2}, renew);
  CHECK(ex.run(at_once, 1) == 1);
}

TEST_CASE("checkpoint yields when the slice is spent, and not before") {
  const auto step = GENERATE(0us, 1000us);
  constexpr auto slice = 8ms;
  weft::run({.workers = 1, .time_slice = slice}, [&]() -> task<> {
    const auto start = weft::clock::now();
    co_await weft::yield();
    flag other_ran;
    auto other = weft::spawn(set_flag(other_ran));
    while (!other_ran) {
      std::this_thread::sleep_for(step);
      co_await weft::checkpoint();
    }
    EXPECT(weft::clock::now() - start >= slice * 3 / 4);
  });
}
