// Starting, switching and joining tasks.
#include "harness.hpp"

namespace {

using namespace perf;

weft::task<> yields(const arguments& given) {
  return share_between_tasks(given, [](std::size_t count) -> weft::task<> {
    for (; count > 0; --count) co_await weft::yield();
  });
}

weft::task<> timeouts(const arguments& given) {
  return share_between_tasks(given, [](std::size_t count) -> weft::task<> {
    const auto yield_once = []() -> weft::task<> { co_await weft::yield(); };
    for (; count > 0; --count) co_await weft::with_timeout(10s, yield_once());
  });
}

weft::task<> spawns(const arguments& given) {
  std::vector<std::size_t> runs(given.number("tasks"));
  const std::size_t scopes_per_batch = given.number("ops") / runs.size();
  std::size_t scopes = 0;
  for (meter timing(given, runs.size() * scopes_per_batch); timing.next();) {
    for (std::size_t left = scopes_per_batch; left > 0; --left, ++scopes) {
      co_await spawn_each(runs.size(), [&](std::size_t index) -> weft::task<> {
        ++runs[index];
        co_return;
      });
    }
  }
  check(runs == std::vector(runs.size(), scopes), "every task ran once");
}

weft::task<std::size_t> fib(std::size_t index) {
  if (index < 2) co_return index;
  const auto [left, right] = co_await weft::when_all(fib(index - 1), fib(index - 2));
  co_return left + right;
}

weft::task<> forkjoin(const arguments& given) {
  const std::size_t index = given.number("n");
  for (meter timing(given, fibonacci_calls(index)); timing.next();) {
    const std::size_t result = co_await fib(index);
    check(result == fibonacci(index), "the Fibonacci number is right");
  }
}

weft::task<> children(const arguments& given) {
  const std::size_t operations = given.number("ops");
  for (meter timing(given, operations); timing.next();) {
    std::size_t sum = 0;
    for (std::size_t index = 0; index < operations; ++index) sum += co_await identity(index);
    check(sum == sum_below(operations), "every result came back");
  }
}

weft::task<> joins(const arguments& given) {
  const std::size_t operations = given.number("ops");
  for (meter timing(given, operations); timing.next();) {
    std::size_t sum = 0;
    for (std::size_t index = 0; index < operations; ++index) {
      auto handle = weft::spawn(identity, index);
      sum += co_await handle;
    }
    check(sum == sum_below(operations), "every result came back");
  }
}

weft::task<> parallel(const arguments& given) {
  const std::chrono::nanoseconds work(given.number("work_ns"));
  std::vector<std::size_t> runs(given.number("tasks"));
  std::size_t batches = 0;
  for (meter timing(given, runs.size()); timing.next(); ++batches) {
    co_await spawn_each(runs.size(), [&](std::size_t index) -> weft::task<> {
      compute_for(work);
      ++runs[index];
      co_return;
    });
  }
  check(runs == std::vector(runs.size(), batches), "every task ran once");
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"yield", on_executor(yields)},
                   {"timeout", on_executor(timeouts)},
                   {"spawn", on_executor(spawns)},
                   {"forkjoin", on_executor(forkjoin)},
                   {"child", on_executor(children)},
                   {"join", on_executor(joins)},
                   {"parallel", on_executor(parallel)}});
}
