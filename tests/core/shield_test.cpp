#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::shield;

TEST_CASE("a cancel does not reach shielded work, and is thrown by the next await") {
  flag started;
  flag released;
  int result = 0;
  const auto work = [&]() -> task<int> {
    started.set();
    co_await released.wait();
    co_return 5;
  };
  weft::executor ex;
  auto handle = ex.spawn([&]() -> task<> {
    result = co_await shield(work);
    co_await weft::yield();
  });
  started.block();
  handle.cancel();
  ex.run(weft::sleep(1ms));
  released.set();
  CHECK(ended_by_cancellation(handle));
  CHECK(result == 5);
}

TEST_CASE("a shield starts in a cancelled scope, and timeouts work on either side of it") {
  const weft::channel<int> values(1);
  const auto body = [&](weft::scope& s) -> task<> {
    s.cancel();
    co_await shield(values.send(1));
    const auto inner = co_await weft::attempt(shield(weft::with_timeout(1ms, forever)));
    EXPECT(inner.error() == weft::errc::deadline);
    const int outer = co_await weft::with_timeout(0s, shield(after_a_yield, 2));
    EXPECT(values.try_recv() == 1);
    values.try_send(outer);
  };
  weft::run(weft::with_scope(body));
  CHECK(values.try_recv() == 2);
}

TEST_CASE("a shield hides the outer deadline, but neither task-locals nor errors") {
  static const weft::task_local<int> key;
  const auto work = []() -> task<> {
    EXPECT(!weft::this_deadline() && *key.get() == 1);
    co_await fail_with("inside");
  };
  CHECK_THROWS_WITH(weft::run(key.with(1, weft::with_timeout(1h, shield(work)))), "inside");
}

TEST_CASE("shielded work sees its children's errors while the executor stops") {
  const weft::channel<int> values;
  values.close();
  const auto send = [&]() -> task<> { co_await values.send(1); };
  const auto send_in_child = [&](weft::scope& s) -> task<> {
    s.spawn(send);
    co_return;
  };
  std::error_code of_scope;
  std::error_code of_timeout;
  const auto clean_up = [&]() -> task<> {
    const auto scoped = co_await weft::attempt(weft::with_scope(send_in_child));
    of_scope = scoped.error();
    const auto timed = co_await weft::attempt(weft::with_timeout(1h, send));
    of_timeout = timed.error();
  };
  weft::executor().spawn(weft::finally(forever, clean_up)).detach();
  CHECK(of_scope == weft::errc::closed);
  CHECK(of_timeout == weft::errc::closed);
}
