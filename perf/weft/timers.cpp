// Timers, and how soon work is rescued from a stuck worker.
#include "hog.hpp"

namespace {

using namespace perf;

/// Long enough for every worker to fall asleep, or for a hog to be under way.
constexpr auto settle = 5ms;

weft::task<std::int64_t> lateness_of(std::chrono::nanoseconds length) {
  const std::int64_t start = now_ns();
  co_await weft::sleep(length);
  const std::int64_t late = now_ns() - start - length.count();
  check(late >= 0, "a sleep is never early");
  co_return late;
}

weft::task<> lateness(const arguments& given) {
  const std::chrono::nanoseconds length(given.number("sleep_ns"));
  std::vector<std::int64_t> delays(given.number("samples"));
  for (std::int64_t& delay : delays) delay = co_await lateness_of(length);
  report_distribution(std::move(delays));
}

weft::task<> stuck_wake(const arguments& given) {
  start_load(given);
  weft::channel<std::int64_t> wake(1);
  std::vector<std::int64_t> delays(given.number("samples"));
  for (std::int64_t& delay : delays) {
    auto waiter = weft::spawn([wake]() mutable -> weft::task<std::int64_t> {
      const auto sent = co_await wake.recv();
      co_return now_ns() - sent.value();
    });
    co_await weft::sleep(settle);
    co_await wake.send(now_ns());
    co_await hog(&given);
    delay = co_await waiter;
  }
  report_distribution(std::move(delays));
}

weft::task<> stuck_timer(const arguments& given) {
  start_load(given);
  std::vector<std::int64_t> delays(given.number("samples"));
  for (std::int64_t& delay : delays) {
    co_await weft::sleep(settle);
    auto stuck = weft::spawn(hog, &given);
    delay = co_await lateness_of(settle);
    co_await stuck;
  }
  report_distribution(std::move(delays));
}

weft::task<> timeout_fires(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  weft::channel<int> silent(1);
  for (meter timing(given, tasks); timing.next();) {
    co_await spawn_each(tasks, [&](std::size_t) -> weft::task<> {
      const auto outcome = co_await weft::attempt(weft::with_timeout(1ms, silent.recv()));
      check(!outcome && outcome.error() == std::errc::timed_out, "the timeout fires");
    });
  }
}

weft::task<> many_timers(const arguments& given) {
  constexpr std::size_t scatter = 7'919'993;
  const std::size_t tasks = given.number("tasks");
  const std::size_t window = given.number("window_ns");
  for (meter timing(given, tasks); timing.next();) {
    co_await spawn_each(tasks, [window](std::size_t index) -> weft::task<> {
      const std::chrono::nanoseconds length(window + index * scatter % window);
      const auto due = weft::clock::now() + length;
      co_await weft::sleep_until(due);
      check(weft::clock::now() >= due, "a sleep is never early");
    });
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"sleep", on_executor(lateness)},
                   {"stuck-wake", on_executor(stuck_wake)},
                   {"stuck-timer", on_executor(stuck_timer)},
                   {"timeout-fires", on_executor(timeout_fires)},
                   {"timers", on_executor(many_timers)}});
}
