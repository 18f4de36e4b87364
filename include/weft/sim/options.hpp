#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <weft/core/environment.hpp>
#include <weft/core/options.hpp>
#include <weft/core/time_span.hpp>

namespace weft {

/// What goes wrong in a simulation: by default, nothing. Each `double` is a chance, from 0 to 1.
struct sim_faults {
  /// Each TCP or UDP packet takes a seeded time up to this. A connection keeps its order.
  time_span delay{};
  double short_reads = 0;   ///< A read from a stream gives only part of what has arrived.
  double short_writes = 0;  ///< A write to a stream takes only part of what would fit.
  double resets = 0;        ///< A TCP write resets its connection instead.
  double refusals = 0;      ///< A connect is refused, although something listens.
  double emfile = 0;        ///< An accept or a connect fails with `EMFILE`.
  double lost_datagrams = 0;
  double reordered_datagrams = 0;  ///< A datagram falls behind, by up to 10 ms.
  double repeated_datagrams = 0;
  double partitions = 0;  ///< A packet between two hosts parts them, for up to 3 s.
  double stalls = 0;      ///< A worker stands still after a turn, for up to 5 ms.

  /// Those that make no operation fail and lose nothing.
  static constexpr sim_faults harmless() noexcept {
    return {.delay = std::chrono::milliseconds(5),
            .short_reads = 0.3,
            .short_writes = 0.3,
            .reordered_datagrams = 0.1,
            .stalls = 0.01};
  }

  /// Every kind, and rarely enough that a program that retries gets its work done.
  static constexpr sim_faults all() noexcept {
    sim_faults faults = harmless();
    faults.resets = 0.02;
    faults.refusals = faults.emfile = faults.lost_datagrams = faults.repeated_datagrams = 0.05;
    faults.partitions = 0.005;
    return faults;
  }
};

namespace detail {

/// The seed that `explore` is trying on this thread.
WEFT_PROCESS_WIDE inline thread_local std::optional<std::uint64_t> explored_seed;

inline std::optional<std::uint64_t> replayed_seed() {
  return environment_number("WEFT_SEED", std::numeric_limits<std::uint64_t>::max());
}

inline std::uint64_t default_seed() {
  return explored_seed ? *explored_seed : replayed_seed().value_or(1);
}

}  // namespace detail

/// How to set a simulation up.
struct sim_options {
  /// Decides every choice. The default is the seed that an `explore` around the call is trying,
  /// or else `WEFT_SEED`, or else 1.
  std::uint64_t seed = detail::default_seed();

  /// Virtual workers. 0 means 4, on every machine.
  worker_count workers = 0;

  sim_faults faults{};

  /// A run that takes more virtual time fails, with the dump. It ends a hang that a timer or a busy
  /// loop keeps from being a deadlock.
  time_span time_limit = std::chrono::nanoseconds::max();

  /// The virtual time for which each turn of a task occupies its worker.
  time_span turn_time{};

  /// Whether the seed also reorders, preempts and moves tasks. Without that it only interleaves the
  /// workers, which follow the scheduler's own policy.
  bool shuffle = true;

  /// As in `options`.
  time_span time_slice = std::chrono::microseconds(500);

  /// Gets each exception that nobody observed. The default fails the run, unless it was superseded.
  std::function<void(const unhandled_error&)> on_unhandled{};

  /// For the library's own tests: worker locks drop their fences, so the inline paths run and
  /// seizures are counted. It needs `membarrier`, and a loop of checkpoints then never yields.
  bool unfenced_locks = false;
};

}  // namespace weft
