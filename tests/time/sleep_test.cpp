#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::detail::never;
using weft::detail::saturate;

TEST_CASE("a sleep is never early") {
  std::mt19937_64 random(seed());
  const auto nap = [](std::chrono::nanoseconds span, bool absolute) -> task<> {
    const auto end = weft::clock::now() + span;
    auto sleeping = absolute ? weft::sleep_until(end) : weft::sleep(span);
    co_await sleeping;
    EXPECT(std::chrono::steady_clock::now() >= end);
  };
  std::vector<task<>> naps(500);
  for (task<>& each : naps)
    each = nap(std::chrono::nanoseconds(random() % 3'000'000), random() % 2 == 0);
  weft::run(scattered(2), weft::when_all(std::move(naps)));
}

TEST_CASE("a zero sleep lets a due timer and every ready task run first") {
  weft::run({.workers = 1}, []() -> task<> {
    auto sleeper = weft::spawn(weft::sleep(1ms));
    co_await weft::yield();
    std::this_thread::sleep_for(2ms);
    flag ready_ran;
    auto ready = weft::spawn(set_flag(ready_ran));
    co_await weft::sleep(0s);
    EXPECT(sleeper.done() && ready_ran);
  });
}

TEMPLATE_TEST_CASE("enormous spans stay pending, and those in the past expire at once", "",
                   std::chrono::nanoseconds, std::chrono::milliseconds, std::chrono::hours,
                   std::chrono::duration<double>) {
  using moment = std::chrono::time_point<std::chrono::steady_clock, TestType>;
  weft::executor ex({.workers = 1});
  std::vector<weft::join_handle<>> pending;
  for (const TestType span : {TestType::max(), TestType::max() / 10}) {
    pending.push_back(ex.spawn(weft::sleep(span)));
    pending.push_back(ex.spawn(weft::sleep_until(moment(span))));
    pending.push_back(ex.spawn(weft::with_timeout(span, forever)));
    pending.push_back(ex.spawn(weft::with_deadline(moment(span), forever)));
  }
  for (const TestType span : {TestType(0), TestType(-1), TestType::min()}) {
    ex.run(weft::sleep(span));
    ex.run(weft::sleep_until(moment(span)));
    CHECK_THROWS_WITH(ex.run(weft::with_timeout(span, forever)), contains("deadline passed"));
  }
  ex.run(weft::sleep(2ms));
  until_threads_sleep();  // The worker now waits with nothing but those deadlines.
  for (auto& handle : pending) {
    CHECK(!handle.done());
    handle.cancel();
    CHECK(ended_by_cancellation(handle));
  }
}

TEST_CASE("conversion to nanoseconds rounds up and saturates") {
  using std::chrono::duration;
  CHECK(saturate(1500us) == 1'500'000);
  CHECK(saturate(duration<long, std::pico>(1)) == 1);
  CHECK(saturate(duration<int, std::ratio<1, 3>>(1)) == 333'333'334);
  CHECK(saturate(duration<std::int8_t, std::ratio<3600>>(127)) == 127 * 3'600'000'000'000);
  CHECK(saturate(duration<std::uint64_t>::max()) == never);
  CHECK(saturate(duration<double>(std::numeric_limits<double>::infinity())) == never);
  CHECK(saturate(duration<double>(std::numeric_limits<double>::quiet_NaN())) == 0);
  CHECK(weft::detail::after(5, never - 1) == never);
}
