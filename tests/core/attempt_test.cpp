#include <memory>
#include <string>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {
task<int> refused() {
  co_await weft::yield();
  throw std::system_error(std::make_error_code(std::errc::connection_refused));
}
}  // namespace

TEST_CASE("attempt gives the value of any kind of work") {
  int target = 0;
  weft::run([&]() -> task<> {
    const auto lend = [&]() -> task<int&> { co_return target; };
    const auto own = []() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(3); };
    const weft::result<int> ready = co_await weft::attempt(at_once(1));
    const weft::result<int> called = co_await weft::attempt(after_a_yield, 2);
    const auto owned = co_await weft::attempt(own);
    const weft::result<int&> lent = co_await weft::attempt(lend);
    const weft::result<int> joined = co_await weft::attempt(weft::spawn(at_once, 4));
    const weft::result<> slept = co_await weft::attempt(weft::sleep(1us));
    const weft::result<> yielded = co_await weft::attempt(weft::yield());
    EXPECT(*ready == 1 && *called == 2 && **owned == 3 && &*lent == &target && *joined == 4);
    EXPECT(slept && yielded);
  });
}

TEST_CASE("attempt captures a system error from a task, a child or a handle") {
  weft::run([]() -> task<> {
    const auto direct = co_await weft::attempt(refused);
    const auto child = co_await weft::attempt(weft::when_all(refused, forever));
    const auto joined = co_await weft::attempt(weft::spawn(refused));
    for (const std::error_code error : {direct.error(), child.error(), joined.error()})
      EXPECT(error == std::errc::connection_refused);
  });
}

TEST_CASE("attempt lets other exceptions through") {
  CHECK_THROWS_WITH(weft::run(weft::attempt(fail_with, "task")), "task");
  CHECK_THROWS_WITH(weft::run(weft::attempt(weft::when_all(fail_with("child")))), "child");
}

TEST_CASE("attempt lets cancellation through") {
  weft::run({.workers = 1}, []() -> task<> {
    auto of_task = weft::spawn(ending_of(weft::attempt(forever)));
    auto of_operation = weft::spawn(ending_of(weft::attempt(weft::sleep(1h))));
    co_await weft::yield();
    of_task.cancel();
    of_operation.cancel();
    const auto endings = co_await weft::when_all(of_task, of_operation);
    EXPECT(std::get<0>(endings) == "cancelled" && std::get<1>(endings) == "cancelled");
  });
}

TEST_CASE("attempts nest, and the inner one takes the error") {
  const auto nested = weft::run(weft::attempt(weft::attempt(weft::with_timeout(0s, forever))));
  REQUIRE(nested.has_value());
  CHECK(nested->error() == weft::errc::deadline);
}

namespace {
/// Never ends by itself, and cancels its task if it is asked a second time how it ended. That
/// stands for another thread, whose cancel can come at any moment.
struct cancelled_late final : weft::detail::operation {
  bool start(weft::detail::worker& /*self*/) const noexcept { return false; }
  bool withdraw(weft::detail::worker& /*self*/) noexcept override { return true; }
  std::string describe() const override { return "a late cancel"; }
  void value() const noexcept {}
  std::int16_t outcome() noexcept {
    if (std::exchange(asked_, true)) task->cancelled = true;
    return status;
  }

 private:
  bool asked_ = false;
};
}  // namespace

TEST_CASE("a cancel that comes just after a timeout does not change the error of attempt") {
  const auto late = weft::run(weft::attempt(weft::with_timeout(0s, cancelled_late())));
  CHECK(late.error() == weft::errc::deadline);
}
