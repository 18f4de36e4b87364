// Tasks that wait for a mutex or a semaphore.
#include "harness.hpp"

#include <unistd.h>
#include <fstream>

namespace {

using namespace perf;

weft::task<> contended_mutex(const arguments& given) {
  weft::mutex lock;
  std::size_t counter = 0;
  co_await share_between_tasks(given, [&](std::size_t count) -> weft::task<> {
    for (; count > 0; --count) {
      const auto guard = co_await lock.lock();
      const std::size_t before = counter;
      co_await weft::yield();
      check(counter++ == before, "the lock excludes others");
    }
  });
}

struct crowd {
  weft::semaphore gate{0};
  std::atomic<std::size_t> arrived = 0;
  std::atomic<std::size_t> passed = 0;
};

weft::task<> wait_at_gate(crowd* waiting) {
  ++waiting->arrived;
  const auto permit = co_await waiting->gate.acquire();
  ++waiting->passed;
}

weft::task<> gather(weft::scope& children, crowd& waiting, std::size_t tasks) {
  for (std::size_t left = tasks; left > 0; --left) children.spawn(wait_at_gate, &waiting);
  while (waiting.arrived < tasks) co_await weft::yield();
}

double resident_bytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

weft::task<> parked(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  crowd waiting;
  double grown = 0;
  co_await weft::with_scope([&](weft::scope& children) -> weft::task<> {
    const double before = resident_bytes();
    co_await gather(children, waiting, tasks);
    grown = resident_bytes() - before;
    waiting.gate.release(tasks);
  });
  check(waiting.passed == tasks, "every task passed the gate");
  report({{"bytes", grown / static_cast<double>(tasks)}});
}

weft::task<> cancel_waiting(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  for (meter timing(given, tasks); timing.next();) {
    crowd waiting;
    co_await weft::with_scope([&](weft::scope& children) -> weft::task<> {
      co_await gather(children, waiting, tasks);
      timing.exclude_setup();
      children.cancel();
    });
    check(waiting.passed == 0, "every wait is cancelled");
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"mutex", on_executor(contended_mutex)},
                   {"parked", on_executor(parked)},
                   {"cancel", on_executor(cancel_waiting)}});
}
