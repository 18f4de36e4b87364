#include <memory>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

const weft::task_local<std::string> request;
const weft::task_local<int> depth;
const weft::task_local<counted> probe;

std::string current_request() { return request.get() != nullptr ? *request.get() : "none"; }

task<std::string> read_request() {
  co_await weft::yield();
  co_return current_request();
}

task<> pass_on(int left, std::atomic<int>& alive, flag& done) {
  EXPECT(alive < 50);
  const auto spawn_next = [&]() -> task<> {
    co_return weft::spawn(pass_on(left - 1, alive, done)).detach();
  };
  if (left == 0) co_return done.set();
  co_await probe.with(counted(alive), depth.with(left, spawn_next));
}

}  // namespace

TEST_CASE("a task-local is seen by plain functions and by children, and only there") {
  CHECK(current_request() == "none");
  const auto inner = []() -> task<> {
    const auto [child, hidden, timed] = co_await weft::when_all(
        read_request, request.with("inner", read_request), weft::with_timeout(1h, read_request));
    EXPECT(child == "outer" && hidden == "inner" && timed == "outer");
    EXPECT(current_request() == "outer" && *depth.get() == 1 && weft::this_deadline());
  };
  weft::run(scattered(3), [&]() -> task<> {
    co_await weft::with_timeout(1h, request.with("outer", depth.with(1, inner)));
    EXPECT(current_request() == "none" && depth.get() == nullptr);
  });
}

TEST_CASE("setting a key again keeps the other keys") {
  const auto check = []() -> task<> {
    EXPECT(current_request() == "new" && *depth.get() == 1);
    co_return;
  };
  weft::run(request.with("old", depth.with(1, request.with("new", check))));
}

TEST_CASE("a spawned task keeps its spawner's values alive") {
  flag released;
  const auto late = [&]() -> task<std::string> {
    co_await released.wait();
    co_return current_request();
  };
  const auto start = [&]() -> task<weft::join_handle<std::string>> { co_return weft::spawn(late); };
  weft::executor ex;
  auto handle = ex.run(request.with(std::string(100, 'r'), start));
  released.set();
  CHECK(handle.get() == std::string(100, 'r'));
}

TEST_CASE("tasks that each set a key and spawn the next do not pile values up") {
  std::atomic<int> alive = 0;
  flag done;
  weft::run({.workers = 1}, weft::when_all(pass_on(1000, alive, done), done.wait()));
  CHECK(alive == 0);
}
