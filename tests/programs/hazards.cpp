// What optimisers, or their absence, have broken in other runtimes. compiler_test.py builds this
// program in several ways; it prints each hazard that it meets.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <coroutine>
#include <cstdio>
#include <thread>
#include <weft/core/executor.hpp>
#include <weft/core/when_all.hpp>
#include <weft/core/yield.hpp>
#include <weft/observe/observe.hpp>

using weft::task;

namespace {

/// Any output is a failure, and a busy machine can make a task seem stalled or deadlocked.
weft::options unreported(unsigned workers) {
  return {.workers = workers, .stall_threshold = {}, .deadlock_delay = {}};
}

task<int> one() { co_return 1; }

task<int> depth_of(int levels) {
  if (levels == 0) co_return 0;
  co_return 1 + co_await depth_of(levels - 1);
}

bool stack_use_is_bounded() {
  constexpr int rounds = 2'000'000;
  return weft::run(unreported(1), []() -> task<bool> {
    int total = 0;
    for (int round = 0; round < rounds; ++round) total += co_await one();
    const int depth = co_await depth_of(100'000);
    co_return total == rounds&& depth == 100'000;
  });
}

bool thread_locals_are_read_afresh() {
  weft::options chosen = unreported(2);
  chosen.knobs.scatter = true;
  weft::executor ex(chosen);
  std::array<long, 2> threads{};
  for (unsigned index = 0; index < 2; ++index)
    threads[index] = ex.run(weft::spawn_options{.worker = index},
                            []() -> task<long> { co_return ::syscall(SYS_gettid); });
  std::atomic<int> moves = 0;
  std::atomic<bool> agreed = true;
  const auto wander = [&]() -> task<> {
    while (moves < 200 && agreed) {
      const long before = ::syscall(SYS_gettid);
      if (threads[weft::this_worker()] != before) agreed = false;
      co_await weft::yield();
      const long after = ::syscall(SYS_gettid);
      if (threads[weft::this_worker()] != after) agreed = false;
      if (after != before) ++moves;
    }
  };
  ex.run(weft::when_all(wander, wander, wander, wander));
  return agreed;
}

/// Hands the coroutine to a thread that resumes it at once, and returns only after that.
struct hand_off {
  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> frame) const noexcept {
    for (*slot = frame.address(); *slot != nullptr;) std::this_thread::yield();
  }
  void await_resume() const noexcept {}
  std::atomic<void*>* slot;
};

bool a_frame_may_be_resumed_while_it_suspends() {
  constexpr int rounds = 300;
  std::atomic<void*> slot = nullptr;
  std::thread resumer([&] {
    for (int round = 0; round < rounds; ++round) {
      while (slot == nullptr) std::this_thread::yield();
      std::coroutine_handle<>::from_address(slot).resume();
      slot = nullptr;
    }
  });
  weft::executor ex(unreported(2));
  int intact = 0;
  for (int round = 0; round < rounds; ++round) {
    intact += ex.run([&, round]() -> task<int> {
      const int kept = round;
      co_await hand_off{&slot};
      co_return kept == round && &weft::this_executor() == &ex ? 1 : 0;
    });
  }
  resumer.join();
  return intact == rounds;
}

}  // namespace

int main() {
  pthread_attr_t small_stack;
  ::pthread_attr_init(&small_stack);
  ::pthread_attr_setstacksize(&small_stack, std::size_t{256} * 1024);
  ::pthread_setattr_default_np(&small_stack);

  if (!stack_use_is_bounded()) std::puts("a long run of awaits gave a wrong sum");
  if (!thread_locals_are_read_afresh()) std::puts("this_worker() named the wrong thread");
  if (!a_frame_may_be_resumed_while_it_suspends()) std::puts("a handed-off frame was damaged");
}
