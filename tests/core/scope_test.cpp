#include <mutex>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::scope;

TEST_CASE("a scope ends when its children and theirs have, with the body's value") {
  std::atomic<int> leaves = 0;
  const auto leaf = [&]() -> task<> {
    co_await weft::sleep(100us);
    ++leaves;
  };
  const auto body = [&](scope& s) -> task<int> {
    for (int branch = 0; branch < 100; ++branch)
      s.spawn([&]() -> task<> { co_return s.spawn(leaf).detach(); });
    co_return co_await s.spawn(after_a_yield, 7);
  };
  weft::run(scattered(3), [&]() -> task<> {
    const int value = co_await weft::with_scope(body);
    EXPECT(value == 7 && leaves == 100);
  });
}

TEST_CASE("the first exception in a scope cancels the rest, and is thrown after their end") {
  const bool from_body = GENERATE(false, true);
  std::atomic<int> alive = 0;
  const auto body = [&](scope& s) -> task<> {
    for (int child = 0; child < 10; ++child) s.spawn(forever_with, counted(alive));
    if (from_body) co_await fail_with("first");
    s.spawn(fail_with, "first");
    co_await forever();
  };
  weft::run([&]() -> task<> {
    const std::string ending = co_await ending_of(weft::with_scope(body));
    EXPECT(ending == "first" && alive == 0);
  });
}

TEST_CASE("a second exception in a scope is reported, but one that arrives twice is not") {
  std::atomic<int> superseded = 0;
  weft::executor ex({.workers = 1, .on_unhandled = [&](const weft::unhandled_error& report) {
                       EXPECT(report.superseded);
                       ++superseded;
                     }});
  const auto joins = [](scope& s) -> task<> { co_await s.spawn(fail_with, "once"); };
  CHECK_THROWS_WITH(ex.run(weft::with_scope(joins)), "once");
  CHECK(superseded == 0);

  const auto fails_too = [](scope& s) -> task<> {
    s.spawn(fail_with, "first");
    co_await ending_of(forever());
    throw std::runtime_error("second");
  };
  CHECK_THROWS_WITH(ex.run(weft::with_scope(fails_too)), "first");
  CHECK(superseded == 1);
}

TEST_CASE("cancelling a scope from inside ends it normally, later children included") {
  const auto body = [](scope& s) -> task<> {
    s.spawn(forever);
    s.cancel();
    s.spawn(forever);
    co_await forever();
  };
  const auto gives = [](scope& s) -> task<int> {
    s.spawn(forever);
    s.cancel();
    co_return 1;
  };
  const auto cannot_give = [](scope& s) -> task<int> {
    s.cancel();
    co_return co_await at_once(1);
  };
  weft::executor ex;
  CHECK(ex.run(ending_of(weft::with_scope(body))) == "done");
  CHECK(ex.run(weft::with_scope(gives)) == 1);
  CHECK(ex.run(weft::attempt(weft::with_scope(cannot_give))).error() ==
        std::errc::operation_canceled);
}

TEST_CASE("cancelling one child by its handle leaves the scope to end normally") {
  const auto body = [](scope& s) -> task<int> {
    s.spawn(forever).cancel();
    auto slow = s.spawn(forever);
    const auto joined = co_await weft::attempt(weft::with_timeout(100us, slow));
    EXPECT(joined.error() == weft::errc::deadline);
    co_return 1;
  };
  CHECK(weft::run(weft::with_scope(body)) == 1);
}

TEST_CASE("a cancel from outside reaches children whose body has ended, and is thrown") {
  std::atomic<int> alive = 0;
  flag spawned;
  const auto body = [&](scope& s) -> task<> {
    s.spawn(forever_with, counted(alive));
    co_return spawned.set();
  };
  weft::executor ex;
  auto handle = ex.spawn(ending_of(weft::with_scope(body)));
  spawned.block();
  handle.cancel();
  CHECK(handle.get() == "cancelled");
  CHECK(alive == 0);
}

TEST_CASE("what a scope makes outlives its children and dies in reverse order") {
  struct note {
    note(std::string& target, char given) : log(target), letter(given) {}
    ~note() { log += letter; }
    std::string& log;
    char letter;
  };
  std::string log;
  weft::run(weft::with_scope([&](scope& s) -> task<> {
    note& first = s.make<note>(log, 'a');
    s.make<note>(log, 'b');
    s.spawn([&first]() -> task<> {
      co_await weft::sleep(1ms);
      first.log += 'c';
    });
    co_return;
  }));
  CHECK(log == "cba");
}

TEST_CASE("a plain thread may spawn into a scope and cancel it") {
  weft::executor ex;
  scope* open = nullptr;
  flag opened;
  flag thread_is_done;
  auto handle = ex.spawn(weft::with_scope([&](scope& s) -> task<> {
    open = &s;
    co_await until_cancelled(opened);
    thread_is_done.block();
  }));
  opened.block();
  CHECK(open->spawn(after_a_yield, 4).get() == 4);
  auto endless = open->spawn(forever);
  open->cancel();
  thread_is_done.set();
  CHECK(ended_by_cancellation(endless));
  CHECK_NOTHROW(handle.get());
}

TEST_CASE("a child's handle still works after its scope has gone") {
  const std::string name(60, 'n');
  weft::join_handle<int> finished;
  weft::join_handle<> stopped;
  weft::run([&]() -> task<> {
    co_await weft::with_scope({.name = name}, [&](scope& s) -> task<> {
      finished = s.spawn(at_once, 1);
      stopped = s.spawn(forever);
      co_return s.cancel();
    });
  });
  CHECK(finished.get() == 1);
  CHECK(ended_by_cancellation(stopped));
}

TEST_CASE("a cancel does not turn into an error when a task first sees its partner go") {
  const auto produce = [](weft::sender<int> /*end*/) -> task<> { co_await weft::sleep(1h); };
  // The nesting makes the cancel reach the consumer after the producer has gone.
  const auto consume = [](weft::channel<int> items) -> task<> {
    co_await weft::when_all(weft::when_all(weft::when_all(items.recv())));
  };
  const unsigned workers = GENERATE(1U, 3U);
  int reports = 0;
  weft::executor ex({.workers = workers, .on_unhandled = [&](const auto&) { ++reports; }});
  ex.run([&]() -> task<> {
    const weft::channel<int> items;
    co_await weft::with_scope([&](scope& s) -> task<> {
      s.spawn(produce, items.sender());
      s.spawn(consume, items);
      co_await weft::sleep(1ms);
      s.cancel();
    });
  });
  CHECK(reports == 0);
}

TEST_CASE("a stopping executor reports no task that was joining another") {
  std::atomic<int> reports = 0;
  for (int round = 0; round < 50; ++round) {
    weft::executor ex({.workers = 3, .on_unhandled = [&](const auto&) { ++reports; }});
    const auto join = [](weft::join_handle<> other) -> task<> { co_await other; };
    const auto adopt = [&](weft::join_handle<> other) -> task<> {
      weft::spawn(join, std::move(other)).detach();
      co_return;
    };
    for (std::size_t worker = 0; worker < 3; ++worker)
      ex.spawn({.worker = worker}, adopt, ex.spawn(weft::sleep(1h))).get();
  }
  CHECK(reports == 0);
}
