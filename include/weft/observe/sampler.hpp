#pragma once

// What is measured on a worker without costing it anything per turn.
//
// Now and then, at a service, the sampler notes the clock and asks for another service: at the next
// turn, which ends the slice, and as many turns ahead as the line is long, when the task that is
// now last in it starts. Counts by group are the worker's counts, shared out when it changes group.
//
// Rejected: a time stamp in each task, which costs a clock read at every wake.

#include <cstdint>
#include <span>
#include <vector>
#include <weft/detail/sched/worker.hpp>
#include <weft/observe/stats.hpp>

namespace weft::detail {

/// All of it is under the worker's lock.
class alignas(cache_line) sampler {
 public:
  /// As `observer::picked`.
  void picked(worker& self, const task_block* next) noexcept;

  /// Adds the worker's activity to `total`, and each group's part of it to that group.
  void read(worker& host, activity& total, std::span<group_stats> groups);

 private:
  /// How often samples start. Each pair costs two more services and one more clock read.
  static constexpr nanoseconds period = millisecond;

  struct probe {
    nanoseconds start = never;  // While it is not in use.
    std::uint8_t group = 0;
  };

  /// `picked` cannot fail, so without memory for a new group this gives the default one.
  activity& of_group(std::uint8_t id) noexcept;
  void settle(const worker& host, nanoseconds unserved);
  void finish(probe& taken, histogram activity::* samples, nanoseconds time);

  std::vector<activity> groups_ = std::vector<activity>(1);
  std::uint8_t group_ = 0;  // The one that has been running since the last `settle`.
  activity settled_;

  nanoseconds next_sample_ = 0;
  probe slice_;
  probe delay_;
  std::uint64_t turns_to_wait_ = 0;
  std::uint64_t last_turn_ = 0;
};

}  // namespace weft::detail
