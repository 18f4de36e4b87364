#pragma once

#include <pthread.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/detail/sched/steal.hpp>
#include <weft/detail/sched/watcher.hpp>

namespace weft::detail {

WEFT_COLD WEFT_INLINE void watcher::start_thread() {
  timer_ = unique_fd(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create"));
  thread_ = std::thread(thread_body([this] {
    ::pthread_setname_np(::pthread_self(), "weft-watcher");
    prefer_prompt_wakeups();
    for (;;) {
      std::uint64_t expirations = 0;
      if (::read(timer_.get(), &expirations, sizeof expirations) < 0) continue;
      tick();
      const std::lock_guard lock(mutex_);
      if (stopping_) return;
    }
  }));
}

WEFT_INLINE void watcher::stop_thread() noexcept {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    set_timer(1);
    stopping_ = true;
  }
  thread_.join();
}

WEFT_INLINE void watcher::set_timer(nanoseconds deadline) noexcept {
  due_ = deadline;
  if (!timer_ || stopping_) return;
  const itimerspec setting{{}, to_timespec(deadline == never ? 0 : deadline)};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

// A waking worker writes `awake` and reads `armed_`; `stand_down` does the reverse. Both are
// sequentially consistent, so the timer is never left off while a worker is up.
WEFT_INLINE void watcher::worker_wakes(nanoseconds time) noexcept {
  pool_.awake.fetch_add(1);
  if (!stirred_.load(std::memory_order_relaxed)) stirred_.store(true, std::memory_order_relaxed);
  if (armed_.load()) return;
  const std::lock_guard lock(mutex_);
  if (armed_.exchange(true)) return;
  period_ = tuning::first_tick;
  set_timer(time + period_);
}

WEFT_INLINE void watcher::worker_sleeps(bool probably_for_long) noexcept {
  if (pool_.awake.fetch_sub(1) != 1 || !probably_for_long) return;
  const std::lock_guard lock(mutex_);
  if (armed_.load()) stand_down();
}

WEFT_INLINE void watcher::hurry() noexcept {
  const std::lock_guard lock(mutex_);
  if (!armed_.load() || period_ <= pool_.tick_period()) return;
  period_ = pool_.tick_period();
  set_timer(now() + period_);
}

WEFT_INLINE bool watcher::may_relax(nanoseconds time) noexcept {
  if (!pool_.settings.relaxed_ticks || pool_.workers.size() > 1 || pool_.groups.size() > 1 ||
      pool_.tick_period() < tuning::steady_tick)
    return false;
  const worker& lone = *pool_.workers.front();
  // The counts are read apart, so this can fall short by the turns that pass meanwhile.
  const std::uint64_t turns = lone.turns;
  const auto yields = static_cast<std::int64_t>(turns - lone.counters.all_other_turns());
  const bool yielded = yields > yields_seen_;
  if (yielded) yields_seen_ = yields;
  return !yielded && (lone.lock.peek() & worker_lock::unsliced) != 0 &&
         time - lone.dry_at < tuning::relaxed_tick / 2;
}

WEFT_INLINE bool watcher::stand_down() noexcept {
  armed_.store(false);
  if (pool_.awake.load() > 0) {
    armed_.store(true);
    return false;
  }
  set_timer(pool_.observed_by ? pool_.observed_by->all_asleep() : never);
  return true;
}

WEFT_INLINE void watcher::tick() noexcept {
  const nanoseconds time = now();
  nanoseconds next = never;
  for (const auto& each : pool_.workers) next = std::min(next, inspect(*each, time));
  if (pool_.observed_by) pool_.observed_by->tick(time);
  pool_.depot.shed(time);

  const std::lock_guard lock(mutex_);
  if (due_ <= time) due_ = never;  // The observer's tick has no successor.
  if (!armed_.load()) return;
  if (!stirred_.exchange(false, std::memory_order_relaxed) && stand_down()) return;
  period_ = std::min(period_ * 2, may_relax(time) ? tuning::relaxed_tick : pool_.tick_period());
  set_timer(std::min(next, time + period_));
}

WEFT_INLINE bool watcher::can_help(const worker& helper, bool victim_is_stuck,
                                   nanoseconds time) const noexcept {
  return helper.idle || (victim_is_stuck && time - helper.served_at < pool_.tick_period() * 3 / 2);
}

/// Whether a worker gets through its line within a moment, so that nothing there has waited. If so,
/// it also sees the tick and serves itself.
WEFT_INLINE bool is_moving(const worker& suspect) noexcept {
  const std::uint64_t cleared_at = suspect.turns + std::max(suspect.queue.length(), 1U);
  for (backoff wait; !wait.tired(); wait.pause())
    if (suspect.turns >= cleared_at) return true;
  return false;
}

/// Under `victim`'s lock. If it has been held for less time than it would take to move the tasks
/// that it has made ready meanwhile, moves all but a sample of those to `burst`.
WEFT_INLINE void spare_burst(worker& victim, nanoseconds time, run_queue& burst) noexcept {
  const nanoseconds fresh = nanoseconds{victim.queue.length()} - victim.old_line;
  if (time - victim.served_at >= std::min(fresh * tuning::move_time, tuning::longest_burst)) return;
  const std::uint32_t old = std::min<std::uint32_t>(victim.old_line, tuning::rescue_limit);
  victim.queue.set_aside(old + tuning::trifle_sample, burst);
  if (!burst.empty()) victim.old_line -= old;  // The rescue adds those that it leaves.
}

WEFT_INLINE void watcher::evict_io(worker& victim) noexcept {
  const std::uint64_t outstanding = victim.io->outstanding();
  if (outstanding == 0 || outstanding > tuning::eviction_limit ||
      victim.evicted_at == victim.served_at)
    return;
  const auto idler = std::find_if(victim.neighbours.begin(), victim.neighbours.end(),
                                  [&](unsigned other) { return pool_.workers[other]->idle.get(); });
  if (idler == victim.neighbours.end()) return;
  worker& helper = *pool_.workers[*idler];
  if (victim.lock.claim(false)) ++victim.counters.seizures;
  victim.evicted_at = victim.served_at;
  if (victim.current.get() != nullptr) {
    helper.relieves = &victim;
    helper.relieves_since = victim.evicted_at;
    victim.io->evict([&](const io_request& request) {
      const task_block& task = *static_cast<const wait*>(request.waiter)->task;
      return task.mobile && pool_.groups[task.group].allows(helper);
    });
  }
  victim.lock.release_claim();
}

WEFT_INLINE nanoseconds watcher::inspect(worker& suspect, nanoseconds time) noexcept {
  if (suspect.idle) return never;
  const std::uint32_t attention = suspect.lock.raise(worker_lock::tick);
  if (!pool_.settings.rescue) return never;

  // A worker that let a whole tick pass is stuck. One that is merely late is helped only by idlers.
  const nanoseconds unserved = time - suspect.served_at;
  const bool stuck = (attention & worker_lock::tick) != 0 && unserved >= tuning::overdue;
  if (unserved < tuning::overdue || (suspect.chatty && !stuck)) return never;
  const auto would_help = [&](unsigned other) {
    const worker& helper = *pool_.workers[other];
    return can_help(helper, stuck, time) && (stuck || time >= helper.abstains_until);
  };
  if (std::none_of(suspect.neighbours.begin(), suspect.neighbours.end(), would_help)) return never;

  if (stuck) evict_io(suspect);
  if ((attention & worker_lock::mail) != 0 || suspect.next_deadline <= time ||
      has_spare_work(suspect) || suspect.io->has_work()) {
    if (!stuck && is_moving(suspect)) return never;
    // The interrupt makes the owner post its completions, a moment after the call returns.
    const bool nudge = suspect.io->held_by_owner();
    if (nudge) heavy_barrier();
    rescue(suspect, stuck, time);
    followed_up_ = nudge && !followed_up_;
    if (followed_up_) return now() + tuning::reap_delay;
  }
  const nanoseconds listen = suspect.io->outstanding() > 0 ? time + tuning::stuck_io_tick : never;
  return std::min(listen, std::max<nanoseconds>(suspect.next_deadline, time + tuning::reap_delay));
}

WEFT_INLINE void watcher::rescue(worker& victim, bool stuck, nanoseconds time) noexcept {
  if (victim.lock.claim(false)) ++victim.counters.seizures;
  if (victim.current.get() != nullptr) {  // Otherwise it is not in a task, and may be asleep.
    run_queue burst;
    spare_burst(victim, time, burst);
    collect(victim, now());
    std::uint32_t idlers = 0;
    for (const unsigned other : victim.neighbours) idlers += pool_.workers[other]->idle ? 1U : 0U;

    bool moved = false;
    for (const bool idlers_only : {true, false}) {
      for (const unsigned other : victim.neighbours) {
        worker& helper = *pool_.workers[other];
        if (!has_spare_work(victim) || !can_help(helper, stuck && !idlers_only, time)) continue;
        // Each idler gets half of what is left, and the last taker from a stuck worker the rest.
        const bool last = !idlers_only || idlers-- <= 1;
        task_batch batch;
        take_for(victim, helper, stuck && last ? share::all : share::half, batch);
        moved = moved || !batch.empty();
        hand_over(victim, batch, helper);
      }
    }
    if (!burst.empty()) victim.old_line += victim.queue.length();  // These are next in any case.
    victim.queue.take_back(burst);
    if (moved) {
      ++victim.counters.rescues;
      pool_.escorts = tuning::escorts;
    }
  }
  victim.lock.release_claim();
}

}  // namespace weft::detail
