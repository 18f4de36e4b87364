#include <malloc.h>

#include "common.hpp"

using namespace sync_test;

namespace {

task<> consume(weft::semaphore& permits, std::size_t count, std::string& log) {
  weft::permit taken = co_await permits.acquire(count);
  taken.forget();
  log += std::to_string(count);
}

task<> park_on(weft::semaphore& permits) { const auto taken = co_await permits.acquire(); }

}  // namespace

TEST_CASE("a permit goes back once, unless it is forgotten") {
  weft::semaphore permits(5);
  {
    weft::permit first = *permits.try_acquire(2);
    weft::permit second = *permits.try_acquire(3);
    CHECK((first.count() == 2 && !permits.try_acquire()));
    first = std::move(second);
    CHECK(permits.available() == 2);
    first.release();
    CHECK((!first && first.count() == 0));
  }
  CHECK(permits.available() == 5);
  permits.try_acquire(4)->forget();
  CHECK(permits.available() == 1);
  permits.release(2);
  CHECK(permits.available() == 3);
}

TEST_CASE("a semaphore refuses negative and enormous numbers") {
  const auto negative = static_cast<std::size_t>(-1);
  weft::semaphore permits(1);
  CHECK_THROWS_AS(weft::semaphore(negative), std::logic_error);
  CHECK_THROWS_AS(permits.release(negative), std::logic_error);
  CHECK_THROWS_AS(permits.try_acquire(std::size_t{1} << 32), std::logic_error);
  CHECK(permits.available() == 1);
}

TEST_CASE("small requests do not overtake a large one, unless that gives up") {
  for (const bool gives_up : {false, true}) {
    run_alone([=]() -> task<> {
      weft::semaphore permits(2);
      std::string log;
      auto large = weft::spawn(consume(permits, 5, log));
      auto small = weft::spawn(consume(permits, 1, log));
      co_await settle();
      EXPECT(log.empty() && !permits.try_acquire());
      if (gives_up) {
        large.cancel();
      } else {
        permits.release(4);
      }
      co_await small;
      co_await large.finished();
      EXPECT(log == (gives_up ? "1" : "51") && permits.available() == (gives_up ? 1 : 0));
    });
  }
}

TEST_CASE("a semaphore that loses a select keeps its permits") {
  run_alone([]() -> task<> {
    weft::semaphore first(0);
    weft::semaphore second(0);
    auto chooser = weft::spawn([&]() -> task<std::size_t> {
      auto won = co_await weft::select(first.acquire(), second.acquire());
      EXPECT(first.available() == 1 && second.available() == 0);
      co_return won.index();
    });
    co_await settle();
    second.release();
    first.release();
    const std::size_t index = co_await chooser;
    EXPECT(index == 1 && second.available() == 1);
  });
}

TEST_CASE("a task that is parked on a semaphore takes at most 256 bytes") {
  STATIC_REQUIRE(sizeof(weft::detail::acquire_operation) <= 48);
  // Sanitizers have their own allocator.
  if (weft::detail::address_sanitizer || weft::detail::thread_sanitizer) return;
  run_alone([]() -> task<> {
    constexpr std::size_t tasks = 10'000;
    weft::semaphore permits(0);
    std::vector<weft::join_handle<>> parked;
    parked.reserve(tasks);
    // The sum, over all that is allocated, of the usable size and the allocator's 8 bytes.
    const std::size_t before = mallinfo2().uordblks;
    while (parked.size() < tasks) parked.push_back(weft::spawn(park_on, std::ref(permits)));
    co_await settle();
    const std::size_t each = (mallinfo2().uordblks - before) / tasks;
    EXPECT(each > 128 && each <= 256);
    permits.release();
    co_await join_all(parked);
  });
}
