#pragma once

#include <algorithm>
#include <weft/detail/sched/idle.hpp>
#include <weft/detail/sched/loop.hpp>
#include <weft/sim/workers.hpp>

namespace weft::detail {

WEFT_INLINE sim_workers::sim_workers(sim_clock& time, const sim_faults& faults,
                                     const sim_options& chosen)
    : clock_(time),
      faults_(faults),
      turn_time_(chosen.turn_time.count()),
      shuffles_(chosen.shuffle),
      dice_(chosen.seed, sim_dice::stream::workers),
      switch_odds_(1U << 2 * dice_.below(3)),
      overtake_odds_(dice_.one_in(4) ? 4 : 1),
      longest_budget_(dice_.one_in(8) ? tuning::budget : 1 << dice_.below(4)) {}

WEFT_INLINE void sim_workers::start(pool& stepped, bool unfenced_locks) {
  pool_ = &stepped;
  seats_.resize(stepped.workers.size());
  for (const auto& each : stepped.workers) {
    each->lock.start_afresh(static_cast<std::uint8_t>(each->index % 255 + 1));
    if (!unfenced_locks) each->lock.raise(worker_lock::stepped);
    stepped.watch.worker_wakes(clock_.time());
    pause(each->index, rest(*each, seats_[each->index]));
  }
}

WEFT_INLINE void sim_workers::pause(unsigned index, nanoseconds until) {
  seats_[index].resumes_at = until;
  if (until != never) alarms_.emplace(until, index);
}

WEFT_INLINE void sim_workers::resume(unsigned index) {
  alarms_.erase({*std::exchange(seats_[index].resumes_at, std::nullopt), index});
  ready_.push_back(index);
}

WEFT_INLINE void sim_workers::rouse(unsigned index) {
  if (seats_[index].doing == stage::asleep && seats_[index].resumes_at) resume(index);
}

WEFT_INLINE void sim_workers::wake_due() {
  while (next_due() <= clock_.time()) resume(alarms_.begin()->second);
}

WEFT_INLINE void sim_workers::step() {
  if (last_ >= ready_.size() || dice_.one_in(switch_odds_)) last_ = dice_.below(ready_.size());
  worker& self = *pool_->workers[ready_[last_]];
  seat& state = seats_[self.index];
  set_current_worker(&self);
  if (state.doing == stage::asleep) {
    get_up(self);
    end_idle(self);
    state.doing = stage::running;
  }
  const std::uint64_t preemptions = self.counters.forced_yields;
  const nanoseconds next = state.doing == stage::running ? run(self, state) : search(self, state);
  set_current_worker(nullptr);
  if (next <= clock_.time()) {
    // A preemption is wasted if its task goes on before any other worker has had a step.
    if (shuffles_ && self.counters.forced_yields != preemptions && ready_.size() > 1)
      last_ = (last_ + 1 + dice_.below(ready_.size() - 1)) % ready_.size();
    return;
  }
  ready_[last_] = ready_.back();
  ready_.pop_back();
  last_ = seats_.size();
  pause(self.index, next);
}

WEFT_INLINE bool sim_workers::set_aside(const worker& self) {
  last_ = seats_.size();
  return std::erase(ready_, self.index) > 0;
}

WEFT_INLINE void sim_workers::go_on(const worker& self) {
  last_ = ready_.size();
  ready_.push_back(self.index);
}

WEFT_INLINE nanoseconds sim_workers::next_timer() const noexcept {
  nanoseconds earliest = never;
  for (const auto& each : pool_->workers) earliest = std::min(earliest, each->next_deadline.get());
  return earliest;
}

// A drain goes as far as it can before any other task has a turn. That task would run on top of it,
// as there is one stack, and so could never wait for it.
WEFT_INLINE nanoseconds sim_workers::serve_drains(const drain& innermost) {
  const auto for_each_drain = [this](auto action) {
    for (const auto& each : pool_->workers) {
      set_current_worker(each.get());
      if (each->diverted != nullptr) action(static_cast<drain&>(*each->diverted));
    }
    set_current_worker(nullptr);
  };
  constexpr int most_rounds = 256;  // A clean-up may be polling for another task.
  bool in_queues = false;
  for (int round = 0; round < most_rounds && !innermost.is_over(); ++round) {
    bool ran = false;
    nanoseconds due = never;
    for_each_drain([&](drain& each) { each.look_around(in_queues); });
    for_each_drain([&](drain& each) {
      if (const task_block* task = each.run_one(now())) {
        yielders_.erase(task);
        ran = true;
      }
      due = std::min(due, each.due());
    });
    if (!ran && in_queues) return due;
    in_queues = !ran;
  }
  return clock_.time() + millisecond;
}

WEFT_INLINE nanoseconds sim_workers::run(worker& self, seat& state) {
  if (self.current.get() == nullptr && first_turn(self) == nullptr) {
    begin_idle(self);
    state.doing = stage::searching;
    state.hunt.emplace(self);
    // Where turns take no time, nothing can turn up while a worker spins.
    const bool spins = turn_time_ > 0 && worth_spinning(self);
    state.search_end = spins ? clock_.time() + tuning::search_time : 0;
    return 0;
  }
  if (shuffles_) shuffle(self);

  const task_block* task = self.current;
  const auto unasked_turns = [&] {
    return self.counters.all_other_turns() + self.counters.forced_yields;
  };
  const std::uint64_t before = unasked_turns();
  yielders_.erase(task);
  clock_.creep();
  run_one_task(self);
  if (shuffles_ && unasked_turns() == before) yielders_.insert(task);

  const nanoseconds stall = dice_.chance(faults_.stalls) ? dice_.span(longest_stall) : 0;
  return after(after(clock_.time(), turn_time_), stall);
}

WEFT_INLINE void sim_workers::shuffle(worker& self) {
  self.budget.set(1 + dice_.below(longest_budget_));
  if (self.budget.left() == 1 || dice_.one_in(2)) {  // A checkpoint yields too.
    self.slice_turn = self.turns;
    self.slice_start = clock_.time() - self.home.settings.time_slice;
  }
  if (!dice_.one_in(overtake_odds_)) return;

  const own_hold hold(self.lock);
  task_block* due = self.current;
  if (due->resume == resumption::start) {
    const bool only_child = due->parent->members().front() == due && due->next_sibling == nullptr;
    if (only_child && due->parent->supervised()) return;
    due = &self.queue.swap_with_sibling(*due, dice_.below(UINT32_MAX));
  }
  const std::uint32_t waiting = std::min(self.queue.length(), reach);
  if (const std::uint32_t position = dice_.below(waiting + 1); position < waiting)
    due = &self.queue.overtake(*due, position,
                               [&](const task_block& task) { return !yielders_.contains(&task); });
  self.current = due;
}

WEFT_INLINE nanoseconds sim_workers::search(worker& self, seat& state) {
  const nanoseconds time = clock_.time();
  const bool had_prospect = state.hunt->has_prospect();
  if ((self.lock.peek() & worker_lock::mail) != 0 || time >= self.next_deadline ||
      self.io->has_work() || state.hunt->look(time)) {
    end_idle(self);
    state.doing = stage::running;
    return 0;
  }
  if (time < state.search_end) return time + tuning::steal_delay;
  return state.hunt->has_prospect() && !had_prospect ? 0 : rest(self, state);
}

WEFT_INLINE nanoseconds sim_workers::rest(worker& self, seat& state) {
  const std::optional<nanoseconds> deadline = lie_down(self);
  state.doing = deadline ? stage::asleep : stage::running;
  if (!deadline) end_idle(self);
  return deadline.value_or(0);
}

}  // namespace weft::detail
