#pragma once

#include <limits>
#include <weft/detail/sched/diversion.hpp>
#include <weft/detail/sched/groups.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/steal.hpp>

namespace weft::detail {

WEFT_INLINE double virtual_time_of(const group_record& group) noexcept {
  return group.virtual_time.load(std::memory_order_relaxed);
}

/// What `used` of CPU time is worth to a group.
WEFT_INLINE double weighed(const group_record& group, nanoseconds used) noexcept {
  return static_cast<double>(used) / group.weight.load(std::memory_order_relaxed);
}

WEFT_INLINE double raise_to(std::atomic<double>& time, double floor) noexcept {
  double seen = time.load(std::memory_order_relaxed);
  while (seen < floor && !time.compare_exchange_weak(seen, floor, std::memory_order_relaxed)) {
  }
  return std::max(seen, floor);
}

[[gnu::noinline]] WEFT_INLINE void shelve(worker& host, task_block& task) noexcept {
  if (host.diverted != nullptr && host.diverted->wants(host, task)) return host.queue.push(task);
  run_queue& queue = host.shelf[task.group];
  if (queue.empty()) {
    ++host.shelved;
    host.serve_at_turn = 0;  // A group that wakes is considered at the next turn.
  }
  queue.push(task);
}

WEFT_INLINE void charge_group(worker& self, nanoseconds used) noexcept {
  group_record& group = self.home.groups[running_group(self)];
  group.virtual_time.fetch_add(weighed(group, used), std::memory_order_relaxed);
  group.cpu_time.fetch_add(used, std::memory_order_relaxed);
}

WEFT_INLINE bool group_outranked(worker& self) noexcept {
  if (self.shelved == 0 || self.diverted != nullptr) return false;
  const group_table& groups = self.home.groups;
  const double running = virtual_time_of(groups[self.group]);
  for (std::size_t id = 0; id < groups.size(); ++id)
    if (!self.shelf[id].empty() && virtual_time_of(groups[id]) < running) return true;
  return false;
}

WEFT_INLINE void choose_group(worker& self) noexcept {
  if (self.diverted != nullptr) return;
  group_table& groups = self.home.groups;
  const std::size_t count = groups.size();
  constexpr double none = std::numeric_limits<double>::infinity();

  std::bitset<max_groups> present;
  double residents = none;  // The earliest of the groups that were here before.
  double debt_floor = 0;
  for (std::size_t id = 0; id < count; ++id) {
    if (queue_of(self, id).empty()) continue;
    present[id] = true;
    const double time = virtual_time_of(groups[id]);
    if (self.resident[id]) residents = std::min(residents, time);
    debt_floor = std::max(debt_floor, time - weighed(groups[id], tuning::group_debt));
  }
  if (residents == none) residents = groups.front.load(std::memory_order_relaxed);

  std::size_t best = self.group;
  double best_time = none;
  for (std::size_t id = 0; id < count; ++id) {
    std::atomic<unsigned>& residences = groups[id].residences;
    if (!present[id]) {
      if (self.resident[id]) residences.fetch_sub(1, std::memory_order_relaxed);
      continue;
    }
    const bool woke = !self.resident[id] && residences.fetch_add(1, std::memory_order_relaxed) == 0;
    const double credit_floor = woke ? residents - weighed(groups[id], tuning::group_credit) : 0;
    const double time = raise_to(groups[id].virtual_time, std::max(debt_floor, credit_floor));
    if (time < best_time) best_time = time, best = id;
  }
  self.resident = present;
  if (best_time != none) raise_to(groups.front, best_time);
  if (best == self.group) return;

  if (self.queue.empty()) self.shelved -= 1;
  self.queue.move_to(self.shelf[self.group]);
  self.shelf[best].move_to(self.queue);
  self.old_line = self.queue.length();
  self.group = static_cast<std::uint8_t>(best);
}

WEFT_INLINE void balance_groups(worker& self) noexcept {
  if (self.neighbours.empty()) return;
  const group_table& groups = self.home.groups;
  const auto choices = static_cast<std::uint32_t>(self.neighbours.size());
  worker& other = *self.home.workers[self.neighbours[self.random.below(choices)]];
  if (other.idle) return;  // It is invited, like any idle worker.

  const std::size_t running_there = other.group;
  if (running_there >= groups.size()) return;
  const double rival = virtual_time_of(groups[running_there]);
  for (std::size_t id = 0; id < groups.size(); ++id) {
    const group_record& group = groups[id];
    const run_queue& queue = queue_of(self, id);
    // The running group keeps one task: the current one, or else the one that is about to run.
    const bool keeps_one = id == self.group && self.current.get() == nullptr;
    const bool spare = queue.fork_offer() != 0 || queue.mobile() > (keeps_one ? 1U : 0U);
    if (!spare || !self.resident[id] || other.shelf[id].length() > 0 || !group.allows(other) ||
        rival - virtual_time_of(group) < weighed(group, tuning::group_imbalance))
      continue;
    task_batch batch;
    take_from_group(self, id, share::half, batch);
    hand_over(self, batch, other);
    return;
  }
}

}  // namespace weft::detail
