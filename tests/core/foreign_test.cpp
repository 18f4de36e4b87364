#include <coroutine>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

/// Resumes its coroutine on a thread of its own, once `released` is set.
class own_thread {
 public:
  own_thread(flag& suspended, flag& released) : suspended_(suspended), released_(released) {}

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> frame) {
    thread_ = std::jthread([this, frame] {
      suspended_.set();
      released_.block();
      result_ = 42;
      frame.resume();
    });
  }
  int await_resume() const noexcept { return result_; }

 private:
  flag& suspended_;
  flag& released_;
  int result_ = 0;
  std::jthread thread_;
};

struct declines : std::suspend_always {
  bool await_suspend(std::coroutine_handle<> /*frame*/) const { return false; }
};
struct transfers : std::suspend_always {
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> frame) const { return frame; }
};
struct throws : std::suspend_always {
  void await_suspend(std::coroutine_handle<> /*frame*/) const { throw std::runtime_error("no"); }
};
struct makes_awaiter {
  transfers operator co_await() const { return {}; }
};

}  // namespace

TEST_CASE("a task comes back to its worker from an awaitable that resumes on its own thread") {
  flag suspended;
  flag released;
  released.set();
  weft::run({.workers = 2}, weft::run_on(1, [&]() -> task<> {
              for (int round = 0; round < 100; ++round) {
                const int value = co_await own_thread(suspended, released);
                EXPECT(value == 42 && weft::this_worker() == 1);
              }
            }));
}

TEST_CASE("a cancel waits for a foreign awaitable, whose result is kept") {
  flag suspended;
  flag released;
  weft::executor ex;
  auto handle =
      ex.spawn([&]() -> task<int> { co_return co_await own_thread(suspended, released); });
  suspended.block();
  handle.cancel();
  ex.run(weft::sleep(1ms));
  CHECK(!handle.done());
  released.set();
  CHECK(handle.get() == 42);
}

TEST_CASE("every form of foreign awaiter works") {
  weft::run([]() -> task<> {
    co_await std::suspend_never{};
    co_await declines{};
    co_await transfers{};
    co_await makes_awaiter{};
    const auto ending = co_await ending_of(throws{});
    EXPECT(ending == "no");
  });
}
