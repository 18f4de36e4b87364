#pragma once

#include <algorithm>
#include <new>
#include <weft/detail/sched/diversion.hpp>
#include <weft/detail/sched/scheduler.hpp>
#include <weft/observe/sampler.hpp>

namespace weft::detail {

WEFT_INLINE activity& sampler::of_group(std::uint8_t id) noexcept {
  try {
    if (id >= groups_.size()) groups_.resize(std::size_t{id} + 1);
  } catch (const std::bad_alloc&) {
    return groups_[0];
  }
  return groups_[id];
}

WEFT_INLINE void sampler::settle(const worker& host, nanoseconds unserved) {
  activity& running = of_group(group_);
  const auto share_out = [&]<class Value>(Value activity::* field, Value total) {
    if (total <= settled_.*field) return;
    running.*field += total - settled_.*field;
    settled_.*field = total;
  };
  const worker_counters& counters = host.counters;
  const std::uint64_t forced = counters.forced_yields;
  const std::uint64_t yields = host.turns - counters.all_other_turns();
  share_out(&activity::tasks_spawned, counters.all_spawned());
  share_out(&activity::forced_yields, forced);
  share_out(&activity::yields, yields - std::min(yields, forced));  // One may not have turned yet.
  share_out(&activity::busy_time,
            std::chrono::nanoseconds(static_cast<nanoseconds>(counters.busy_time) + unserved));
}

WEFT_INLINE void sampler::finish(probe& taken, histogram activity::* samples, nanoseconds time) {
  const std::chrono::nanoseconds span(time - std::exchange(taken.start, never));
  (of_group(taken.group).*samples).add(span);
}

WEFT_INLINE void sampler::picked(worker& self, const task_block* next) noexcept {
  const nanoseconds time = self.served_at;
  const std::uint64_t turn = self.turns;
  if (slice_.start != never) finish(slice_, &activity::slice_length, time);
  if (delay_.start != never) {
    // A service belongs to the turn that it precedes, so the last of these turns is the new
    // group's.
    const std::uint64_t passed =
        (group_ == delay_.group ? turn - last_turn_ - 1 : 0) + (self.group == delay_.group ? 1 : 0);
    turns_to_wait_ -= std::min(turns_to_wait_, passed);
    if (turns_to_wait_ == 0 || queue_of(self, delay_.group).empty())
      finish(delay_, &activity::scheduling_delay, time);
  }
  if (running_group(self) != group_) {
    settle(self, 0);
    group_ = running_group(self);
  }
  last_turn_ = turn;

  if (next != nullptr && time >= next_sample_) {
    next_sample_ = time + period;
    slice_ = {now(), next->group};
    self.serve_at_turn = std::min(self.serve_at_turn.get(), turn + 1);
    if (delay_.start == never) {
      delay_ = {time, group_};
      turns_to_wait_ = self.queue.length();
      if (turns_to_wait_ == 0) finish(delay_, &activity::scheduling_delay, slice_.start);
    }
  }
  if (delay_.start != never && group_ == delay_.group)
    self.serve_at_turn = std::min(self.serve_at_turn.get(), turn + turns_to_wait_);
}

WEFT_INLINE void sampler::read(worker& host, activity& total, std::span<group_stats> groups) {
  settle(host, host.current.get() != nullptr ? now() - host.served_at : 0);
  for (std::size_t id = 0; id < groups.size(); ++id) {
    activity part = id < groups_.size() ? groups_[id] : activity{};
    part.queue_depth = queue_of(host, id).length();
    total += part;
    groups[id] += part;
  }
}

}  // namespace weft::detail
