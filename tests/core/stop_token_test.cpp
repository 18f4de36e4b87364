#include <stop_token>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::with_stop_token;

TEST_CASE("a stop request cancels the work and fails the await, whenever it comes") {
  std::atomic<int> alive = 0;
  weft::executor ex(scattered(2));
  for (int round = 0; round < 200; ++round) {
    std::stop_source source;
    if (round == 0) source.request_stop();
    auto handle =
        ex.spawn(weft::attempt(with_stop_token(source.get_token(), forever_with, counted(alive))));
    for (int spin = 0; spin < round * 20; ++spin) weft::detail::cpu_pause();
    source.request_stop();
    CHECK(handle.get().error() == std::errc::operation_canceled);
    CHECK(alive == 0);
  }
}

TEST_CASE("a receive that races a stop request gives its value or leaves it") {
  weft::executor ex(scattered(2));
  for (int round = 0; round < 200; ++round) {
    const weft::channel<int> values(1);
    std::stop_source source;
    auto handle = ex.spawn(weft::attempt(with_stop_token(source.get_token(), values.recv())));
    for (int spin = 0; spin < round * 20; ++spin) weft::detail::cpu_pause();
    values.try_send(round);
    source.request_stop();
    const auto received = handle.get();
    CHECK((received ? *received : values.try_recv()) == round);
  }
}

TEST_CASE("without a stop request, results, errors and timeouts pass through") {
  const std::stop_source source;
  weft::run([&]() -> task<> {
    const int value = co_await with_stop_token({}, after_a_yield, 3);
    EXPECT(value == 3);
    const auto ending = co_await ending_of(with_stop_token(source.get_token(), fail_with("own")));
    EXPECT(ending == "own");
    const auto timed = co_await weft::attempt(
        weft::with_timeout(1ms, with_stop_token(source.get_token(), forever)));
    EXPECT(timed.error() == weft::errc::deadline);
  });
}
