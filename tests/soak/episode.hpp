// What the soak's workloads share. An episode is a short seeded program that checks its own result.

#pragma once

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <weft/weft.hpp>

#include "support/helpers.hpp"

namespace soak {

using weft::task;

/// Ends the process at once, so that no task unwinds over the evidence.
[[noreturn]] inline void fail(std::string_view what) {
  fmt::print(stderr, "soak: FAILED with WEFT_SEED={}: {}\n", weft_test::seed(), what);
  std::_Exit(EXIT_FAILURE);
}

inline void check(bool holds, std::string_view otherwise) {
  if (!holds) fail(otherwise);
}

/// The fault that `--plant` names, which shows that the soak can fail. Set before any task runs.
inline std::string planted;
/// Set once a planted hang has begun.
inline std::atomic<bool> is_hanging{false};

/// Counts for the progress lines. They synchronise nothing, so they hide no race.
class tally {
 public:
  void add(std::uint64_t count = 1) { count_.fetch_add(count, std::memory_order_relaxed); }
  std::uint64_t total() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_{0};
};

inline tally episodes, messages, bytes, cancels, timeouts, resets, stuck_workers;

/// One task's random choices. A task gives each of its children a `split`.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t cases) { return below(cases) == 0; }
  std::chrono::microseconds moment() { return std::chrono::microseconds(below(1U << below(10))); }

  dice split() {
    dice child(engine_());
    child.calm = calm;
    return child;
  }

  /// Nothing is interrupted in a calm episode, as a retry would hide a lost wake-up.
  bool calm = false;

 private:
  std::mt19937_64 engine_;
};

inline task<> dawdle(dice& random) {
  const std::size_t way = random.below(16);
  if (way == 0) co_await weft::sleep(random.moment());
  if (way > 11) co_await weft::yield();
}

template <class Make>
using result_of = decltype(std::declval<std::invoke_result_t<Make&>&>().value());

/// Awaits `make()` again and again, under random timeouts, cancels and rival `select` arms, until
/// it happens. An interrupted operation must have had no effect, which the caller's sums show.
template <class Make>
task<result_of<Make>> persist(dice& random, Make make) {
  for (;;) {
    const std::size_t way = random.calm ? 0 : random.below(6);
    if (way == 1) {
      auto timed = co_await weft::attempt(weft::with_timeout(random.moment(), make()));
      if (timed.error() != weft::errc::deadline) co_return std::move(timed).value();
      timeouts.add();
    } else if (way == 2) {
      auto trying = weft::spawn(make());
      co_await dawdle(random);
      trying.cancel();
      auto ended = co_await weft::attempt(std::move(trying));
      if (ended.error() != std::errc::operation_canceled) co_return std::move(ended).value();
      cancels.add();
    } else if (way == 3) {
      if constexpr (std::is_base_of_v<weft::detail::selectable, decltype(make())>) {
        auto won = co_await weft::select(make(), weft::sleep(random.moment()));
        if (won.index() == 0) co_return static_cast<result_of<Make>>(std::get<0>(std::move(won)));
        timeouts.add();
      }
    } else {
      co_return co_await make();
    }
  }
}

}  // namespace soak
