#include <memory>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::finally;

namespace {

task<> clean_up(int& cleanups) {
  co_await weft::sleep(100us);
  ++cleanups;
}

}  // namespace

TEST_CASE("finally cleans up after a value, an error and a timeout") {
  int cleanups = 0;
  const auto boxed = []() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(4); };
  weft::run([&]() -> task<> {
    const auto value = co_await finally(boxed, clean_up(cleanups));
    EXPECT(*value == 4 && cleanups == 1);
    const auto ending = co_await ending_of(finally(fail_with("work"), clean_up(cleanups)));
    EXPECT(ending == "work" && cleanups == 2);
    const auto timed =
        co_await weft::attempt(weft::with_timeout(1ms, finally(forever, clean_up(cleanups))));
    EXPECT(timed.error() == weft::errc::deadline && cleanups == 3);
  });
}

TEST_CASE("in a cancelled scope finally starts the work, and cleans up once that is gone") {
  std::atomic<int> alive = 0;
  std::string steps;
  const auto work = [&](counted /*held*/) -> task<> {
    steps += "work ";
    co_await weft::yield();
    steps += "not cancelled ";
  };
  const auto cleanup = [&]() -> task<> {
    co_await weft::yield();
    steps += alive == 0 ? "cleanup" : "too early";
  };
  weft::run(weft::with_scope([&](weft::scope& s) -> task<> {
    s.cancel();
    auto made = work(counted(alive));
    co_await finally(std::move(made), cleanup);
    steps += " went on";
  }));
  CHECK(steps == "work cleanup");
}

TEST_CASE("a failing cleanup is thrown, unless that would hide the work's error") {
  std::vector<weft::unhandled_error> reports;
  weft::executor ex({.on_unhandled = [&](const auto& report) { reports.push_back(report); }});
  CHECK_THROWS_WITH(ex.run(finally(at_once(1), fail_with("cleanup"))), "cleanup");
  CHECK_THROWS_WITH(ex.run(weft::with_timeout(0s, finally(forever, fail_with("cleanup")))),
                    "cleanup");
  CHECK(reports.empty());
  CHECK_THROWS_WITH(ex.run(finally(fail_with("work"), fail_with("cleanup"))), "work");
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].superseded);
  CHECK_THROWS_WITH(std::rethrow_exception(reports[0]), "cleanup");
}

TEST_CASE("an executor's destructor lets cleanups finish") {
  int cleanups = 0;
  flag started;
  {
    weft::executor ex;
    ex.spawn(finally(until_cancelled(started), clean_up(cleanups))).detach();
    started.block();
  }
  CHECK(cleanups == 1);
}
