#pragma once

#include <algorithm>
#include <weft/core/executor.hpp>
#include <weft/observe/monitor.hpp>
#include <weft/observe/stats.hpp>
#include <weft/observe/task_walk.hpp>

namespace weft {

WEFT_INLINE void histogram::add(std::chrono::nanoseconds sample) noexcept {
  std::size_t bucket = 0;
  while (bucket < bounds.size() && sample.count() > bounds[bucket]) ++bucket;
  ++buckets[bucket];
  ++count;
  sum += sample;
}

WEFT_INLINE histogram& histogram::operator+=(const histogram& other) noexcept {
  for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket)
    buckets[bucket] += other.buckets[bucket];
  count += other.count;
  sum += other.sum;
  return *this;
}

WEFT_INLINE std::chrono::nanoseconds histogram::quantile(double share) const noexcept {
  if (count == 0) return {};
  const double wanted = std::max(1.0, std::min(share, 1.0) * static_cast<double>(count));
  std::uint64_t below = 0;
  for (std::size_t bucket = 0; bucket < bounds.size(); ++bucket) {
    below += buckets[bucket];
    if (static_cast<double>(below) >= wanted) return std::chrono::nanoseconds(bounds[bucket]);
  }
  return std::chrono::nanoseconds::max();
}

WEFT_INLINE activity& activity::operator+=(const activity& other) noexcept {
  tasks_spawned += other.tasks_spawned;
  yields += other.yields;
  forced_yields += other.forced_yields;
  queue_depth += other.queue_depth;
  busy_time += other.busy_time;
  scheduling_delay += other.scheduling_delay;
  slice_length += other.slice_length;
  return *this;
}

namespace detail {

WEFT_INLINE std::uint64_t tasks_alive(const pool& home) noexcept {
  // Ends first, so that a task that comes and goes meanwhile cannot hide one that stays.
  std::uint64_t ended = home.refused.load(std::memory_order_relaxed);
  for (const auto& each : home.workers) ended += each->counters.all_finished();
  std::uint64_t spawned = 0;
  for (const auto& each : home.workers) spawned += each->counters.all_spawned();
  for (std::size_t id = 0; id < home.groups.size(); ++id)
    spawned += home.groups[id].newcomers.load(std::memory_order_relaxed);
  return spawned - std::min(spawned, ended);
}

WEFT_COLD WEFT_INLINE executor_stats monitor::stats() {
  executor_stats all;
  all.workers = std::vector<worker_stats>(pool_.workers.size());
  all.groups = std::vector<group_stats>(pool_.groups.size());
  for (const auto& each : pool_.workers) {
    worker_stats& one = all.workers[each->index];
    one.index = each->index;
    one.idle = each->idle;
    {
      const lock_hold hold(each->lock, lock_of(current_worker()));
      samplers_[one.index].read(*each, one, all.groups);
    }
    all += one;
    const auto count = [&](std::uint64_t worker_activity::* field, std::uint64_t value) {
      one.*field = value;
      all.*field += value;
    };
    count(&worker_activity::tasks_finished, each->counters.all_finished());
    count(&worker_activity::steal_attempts, each->counters.steal_attempts);
    count(&worker_activity::steals, each->counters.steals);
    count(&worker_activity::tasks_received, each->received.load(std::memory_order_relaxed));
    count(&worker_activity::rescues, each->counters.rescues);
    count(&worker_activity::seizures, each->counters.seizures);
    count(&worker_activity::sleeps, each->counters.sleeps);
    count(&worker_activity::stalls, stalls_.count(one.index));
    count(&worker_activity::timers_fired, each->counters.timers_fired);
    count(&worker_activity::io_completed, each->io->completed());
    count(&worker_activity::io_submitted, each->io->submitted());
  }
  for (std::size_t id = 0; id < all.groups.size(); ++id) {
    const group_record& record = pool_.groups[id];
    const std::uint64_t newcomers = record.newcomers.load(std::memory_order_relaxed);
    group_stats& one = all.groups[id];
    one.name = record.name;
    one.weight = record.weight.load(std::memory_order_relaxed);
    one.tasks_spawned += newcomers;
    one.timeouts_fired = record.timeouts.load(std::memory_order_relaxed);
    all.tasks_spawned += newcomers;
    all.timeouts_fired += one.timeouts_fired;
  }
  all.tasks_alive = tasks_alive(pool_);
  all.blocking_calls = blocking_.pending();
  return all;
}

}  // namespace detail

WEFT_COLD WEFT_INLINE executor_stats executor::stats() const {
  refuse_after_fork();
  executor_stats all = static_cast<detail::monitor&>(*pool_->observed_by).stats();
  if (all.groups.size() == 1) {
    all.groups[0].tasks_alive = all.tasks_alive;
    return all;
  }
  // To count ends by group would cost every task, in every program.
  detail::walk_tasks(*pool_, [&](const detail::task_view& seen) {
    if (seen.task.group < all.groups.size()) ++all.groups[seen.task.group].tasks_alive;
    return detail::no_tag;
  });
  return all;
}

}  // namespace weft
