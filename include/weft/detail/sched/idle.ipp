#pragma once

#include <algorithm>
#include <thread>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/idle.hpp>
#include <weft/detail/sched/pinning.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/detail/sched/steal.hpp>

namespace weft::detail {

/// Spinning pays only if somebody is running who may send work, and has a CPU to do so on.
WEFT_INLINE bool worth_spinning(const worker& self) noexcept {
  const unsigned awake = self.home.awake.load(std::memory_order_relaxed);
  if (awake > 1) return awake <= self.home.settings.cpus;
  return self.home.settings.cpus > 1 &&
         (self.escorting || (self.woken_by_mail && self.last_sleep < tuning::search_time));
}

/// Has the nearest worker be up at `time`, if ready tasks have lately had to be rescued and no
/// other is up.
WEFT_INLINE void call_escort(worker& self, nanoseconds time) noexcept {
  const unsigned left = self.home.escorts;
  if (left == 0 || self.home.awake.load(std::memory_order_relaxed) != 0) return;
  self.home.escorts = left - 1;
  worker& escort = *self.home.workers[self.neighbours.front()];
  escort.escorts_for = &self;
  escort.escorts_at = time;
  alert(escort);
}

/// Whether an escort is up before the worker that called it, whose timer is due or nearly so.
WEFT_INLINE bool is_early(const worker& self, nanoseconds time) noexcept {
  const worker* caller = self.escorts_for;
  return self.escorting && caller != nullptr && caller->idle &&
         caller->next_deadline <= time + tuning::search_time &&
         time - self.served_at < tuning::escort_patience;
}

/// True if there may be work.
WEFT_INLINE bool search(worker& self) noexcept {
  const nanoseconds start = self.served_at;
  const bool spin = worth_spinning(self);
  thief hunt(self);
  // A worker that has just sent a message mostly gets its answer before the first look.
  nanoseconds next_look = spin ? start + tuning::steal_delay / 2 : start;
  const nanoseconds deaf_until = start + (spin ? self.linger.get() : 0);
  self.linger = 0;
  bool overtime = false;
  nanoseconds end = spin ? start + tuning::search_time : start;
  const worker* partner = self.last_waker;  // Once that is idle, no more is coming.
  for (nanoseconds time = start;; time = now()) {
    if (time >= self.next_deadline) return true;
    if (time < deaf_until && (partner == nullptr || !partner->idle)) continue;
    if (time >= next_look) {
      if (hunt.look(time) || (spin && self.io->has_work())) return true;
      if (spin && is_early(self, time)) end = time + tuning::search_time;
      // Work that a look has found gets the second look that may steal it.
      if (time >= end && (!hunt.has_prospect() || std::exchange(overtime, true))) return false;
      next_look = time + tuning::steal_delay;
    }
    for (int pauses = 0; pauses < 4; ++pauses) {
      if ((self.lock.peek() & worker_lock::mail) != 0) return true;
      cpu_pause();
    }
  }
}

WEFT_INLINE void begin_idle(worker& self) noexcept {
  judge_spell(self);
  self.idle = true;
  self.lock.fence();
}

WEFT_INLINE std::optional<nanoseconds> lie_down(worker& self) noexcept {
  nanoseconds deadline = never;
  {
    const own_hold hold(self.lock);
    const nanoseconds time = now();
    collect(self, time);
    if (!self.queue.empty() || self.shelved > 0) return std::nullopt;
    // `collect` may have taken the mail that announced these.
    if (self.home.stopping.load(std::memory_order_relaxed) ||
        self.invited_by.load(std::memory_order_relaxed) != nullptr)
      return std::nullopt;
    deadline = std::min<nanoseconds>(self.next_deadline, self.io->prepare_to_wait(time));
    if (!begin_sleep(self.lock)) {
      end_sleep(self.lock);
      return std::nullopt;
    }
    self.served_at = time;
  }
  ++self.counters.sleeps;
  review_pinning(self);
  self.home.watch.worker_sleeps(self.last_sleep >= tuning::long_sleep);
  const nanoseconds appointment = self.escorts_at;
  const nanoseconds span = deadline - self.served_at;
  if (appointment == never && span >= tuning::long_sleep && span <= tuning::escort_horizon)
    call_escort(self, deadline - tuning::search_time / 2);
  return std::min(deadline, appointment);
}

WEFT_INLINE void get_up(worker& self) noexcept {
  if (self.borrows_from != nullptr) review_pinning(self);
  const nanoseconds time = now();
  const nanoseconds appointment = self.escorts_at;
  self.escorting = appointment <= time;
  if (self.escorting) self.escorts_at = never;
  if (appointment == never) call_escort(self, time);
  {
    const own_hold hold(self.lock);
    self.woken_by_mail = (self.lock.peek() & worker_lock::mail) != 0;
    end_sleep(self.lock);
  }
  self.last_sleep = time - self.served_at;
  if (self.woken_by_mail) ++self.talk_wakes;
  if (self.last_sleep >= tuning::long_sleep) forget_habits(self);
  self.home.watch.worker_wakes(time);
}

WEFT_INLINE void end_idle(worker& self) noexcept {
  self.served_at = self.spell_start = now();
  self.spell_turn = self.turns;
  self.idle = false;
}

WEFT_INLINE nanoseconds sleep_span(worker& self, nanoseconds deadline) noexcept {
  const std::uint64_t fired = self.counters.timers_fired;
  const bool flood = fired - std::exchange(self.fired_before_sleep, fired) >= tuning::timer_flood &&
                     self.last_sleep < tuning::long_sleep;
  if (deadline == never) return never;
  return std::max<nanoseconds>(deadline - now(), flood ? tuning::flood_nap : 0);
}

/// The last worker to lie down frees what the depot has kept for bursts, until there is work.
WEFT_INLINE void shed_frames(worker& self, nanoseconds deadline) noexcept {
  while (self.home.awake.load(std::memory_order_relaxed) == 0 && self.home.depot.shed(never)) {
    if ((self.lock.peek() & worker_lock::mail) != 0 || self.io->has_work() || now() >= deadline)
      return;
    std::this_thread::yield();  // The watcher may have the depot's lock, and be on this CPU.
  }
}

WEFT_INLINE bool idle(worker& self) noexcept {
  if (self.home.stopping.load(std::memory_order_acquire)) return false;
  begin_idle(self);
  if (!search(self)) {
    if (const auto deadline = lie_down(self)) {
      shed_frames(self, *deadline);
      self.io->wait(sleep_span(self, *deadline));
      get_up(self);
    }
  }
  end_idle(self);
  return true;
}

}  // namespace weft::detail
