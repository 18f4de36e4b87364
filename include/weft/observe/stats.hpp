#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace weft {

/// Sampled durations, counted by size.
struct histogram {
  /// The upper ends of the buckets, in nanoseconds. One more bucket takes the rest.
  static constexpr std::array<std::int64_t, 14> bounds{
      300,       1'000,     3'000,      10'000,     30'000,      100'000,     300'000,
      1'000'000, 3'000'000, 10'000'000, 30'000'000, 100'000'000, 300'000'000, 1'000'000'000};

  std::array<std::uint64_t, bounds.size() + 1> buckets{};  ///< Not cumulative.
  std::uint64_t count = 0;
  std::chrono::nanoseconds sum{};

  void add(std::chrono::nanoseconds sample) noexcept;
  histogram& operator+=(const histogram& other) noexcept;

  /// A bound that this share of the samples (0.99, say) did not pass: zero if there are none, and
  /// `nanoseconds::max()` beyond the last bound.
  std::chrono::nanoseconds quantile(double share) const noexcept;
};

/// What is counted for each worker, for each group, and in total.
struct activity {
  /// Children of scopes, timeouts and `when_all` are tasks too. A worker counts only those that
  /// its tasks spawn into their own group.
  std::uint64_t tasks_spawned = 0;
  std::uint64_t yields = 0;         ///< Asked for.
  std::uint64_t forced_yields = 0;  ///< After a spent budget or time slice.
  std::uint64_t queue_depth = 0;    ///< Ready tasks, without unstarted children of `when_all`.
  std::chrono::nanoseconds busy_time{};
  histogram scheduling_delay;  ///< How long the last task of a run queue waited for its turn.
  histogram slice_length;      ///< How long a task ran before its worker took the next.

  activity& operator+=(const activity& other) noexcept;
};

/// What is counted for each worker, and in total.
struct worker_activity : activity {
  std::uint64_t tasks_finished = 0;
  std::uint64_t steal_attempts = 0;
  std::uint64_t steals = 0;          ///< Of a batch of tasks each.
  std::uint64_t tasks_received = 0;  ///< From other workers, by any route.
  std::uint64_t rescues = 0;         ///< Times that its tasks were moved because it was overdue.
  std::uint64_t seizures = 0;        ///< Times that a steal or a rescue had to interrupt it.
  std::uint64_t sleeps = 0;
  std::uint64_t stalls = 0;        ///< Whether or not they were reported.
  std::uint64_t timers_fired = 0;  ///< Sleeps and timeouts.
  std::uint64_t io_submitted = 0;  ///< Requests to the ring, or waits for readiness on epoll.
  std::uint64_t io_completed = 0;
};

struct worker_stats : worker_activity {
  unsigned index = 0;
  bool idle = false;
};

struct group_stats : activity {
  std::string name;
  double weight = 1;
  std::uint64_t tasks_alive = 0;
  std::uint64_t timeouts_fired = 0;
};

/// What `executor::stats` gives: totals since the executor started, and their parts.
struct executor_stats : worker_activity {
  std::uint64_t tasks_alive = 0;
  std::uint64_t timeouts_fired = 0;
  std::uint64_t blocking_calls = 0;  ///< Running or queued.
  std::vector<worker_stats> workers;
  std::vector<group_stats> groups;  ///< The first, "default", has the tasks that are in no other.
};

/// The statistics in Prometheus's text format, version 0.0.4. Names are escaped.
std::string to_prometheus(const executor_stats& stats);

}  // namespace weft
