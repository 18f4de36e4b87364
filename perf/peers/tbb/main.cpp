#include "support/meter.hpp"

#include <tbb/global_control.h>
#include <tbb/task_group.h>

namespace {

using namespace perf;

std::size_t fib(std::size_t index) {
  if (index < 2) return index;
  std::size_t left = 0;
  tbb::task_group group;
  group.run([&] { left = fib(index - 1); });
  const std::size_t right = fib(index - 2);
  group.wait();
  return left + right;
}

tbb::global_control limit_workers(const arguments& given) {
  return {tbb::global_control::max_allowed_parallelism, given.number("workers")};
}

void forkjoin(const arguments& given) {
  const auto limit = limit_workers(given);
  const std::size_t index = given.number("n");
  for (meter timing(given, fibonacci_calls(index)); timing.next();)
    check(fib(index) == fibonacci(index), "the Fibonacci number is right");
}

void parallel(const arguments& given) {
  const auto limit = limit_workers(given);
  const std::chrono::nanoseconds work(given.number("work_ns"));
  std::vector<std::size_t> runs(given.number("tasks"));
  std::size_t batches = 0;
  for (meter timing(given, runs.size()); timing.next(); ++batches) {
    tbb::task_group group;
    for (std::size_t& count : runs) {
      group.run([&count, work] {
        compute_for(work);
        ++count;
      });
    }
    group.wait();
  }
  check(runs == std::vector(runs.size(), batches), "every task ran once");
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words, {{"forkjoin", forkjoin}, {"parallel", parallel}});
}
