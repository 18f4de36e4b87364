#include <memory>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::abort_result;
using weft::park;
using weft::waker;

TEST_CASE("a park ends with what its waker is given, at once or from a thread") {
  weft::run([]() -> task<> {
    const int inline_value = co_await park<int>(
        [](const waker<int>& done) { EXPECT(done.wake(1) && !done.wake(2) && !done.waiting()); });
    EXPECT(inline_value == 1);
    std::jthread thread;
    const auto box = co_await park<std::unique_ptr<int>>(
        [&](auto done) { thread = std::jthread([done] { done.wake(std::make_unique<int>(3)); }); });
    EXPECT(*box == 3);
  });
}

TEST_CASE("a park fails if its waker says so or is dropped, or if enrolling throws") {
  weft::executor ex;
  const auto refuse = [](const waker<>& done) { done.fail(make_error_code(std::errc::io_error)); };
  CHECK(ex.run(weft::attempt(park(refuse))).error() == std::errc::io_error);
  CHECK(ex.run(weft::attempt(park([](const waker<>& /*dropped*/) {}))).error() ==
        weft::errc::broken);
  for (const bool woken : {false, true}) {
    const auto enrol = [woken](const waker<>& done) {
      if (woken) done.wake();
      throw std::runtime_error("enrol");
    };
    CHECK_THROWS_WITH(ex.run(park(enrol)), "enrol");
  }
}

TEST_CASE("a withdrawn park refuses a late wake, which keeps its value") {
  waker<std::unique_ptr<int>> kept;
  auto parked = park<std::unique_ptr<int>>([&](auto done) { kept = done; });
  CHECK_THROWS_WITH(weft::run(weft::with_timeout(0s, std::move(parked))), contains("deadline"));
  auto box = std::make_unique<int>(1);
  CHECK(!kept.wake(std::move(box)));
  CHECK(box != nullptr);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a park whose hook answers will_wake waits for the wake or the confirmation") {
  const bool happens = GENERATE(false, true);
  waker<int> kept;
  flag asked;
  const auto hook = [&] {
    EXPECT(!asked);
    asked.set();
    return abort_result::will_wake;
  };
  weft::executor ex;
  auto handle = ex.spawn(weft::attempt(
      weft::with_timeout(0s, park<int>([&](const waker<int>& done) { kept = done; }, hook))));
  asked.block();
  CHECK(!handle.done());
  CHECK((happens ? kept.wake(5) : kept.confirm_abort()));
  const auto result = handle.get();
  CHECK((happens ? *result == 5 : result.error() == weft::errc::deadline));
}

TEST_CASE("a wake that races a timeout is delivered exactly if it gives true") {
  weft::run(scattered(2), []() -> task<> {
    for (int round = 0; round < 200; ++round) {
      bool accepted = false;
      std::thread thread;
      const auto enrol = [&](const waker<>& done) {
        thread = std::thread([&accepted, done] { accepted = done.wake(); });
      };
      const auto result = co_await weft::attempt(weft::with_timeout(1us * round, park(enrol)));
      thread.join();
      EXPECT(result.has_value() == accepted);
    }
  });
}
