#pragma once

#include <algorithm>
#include <stdexcept>
#include <weft/detail/base/format.hpp>
#include <weft/observe/detectors.hpp>
#include <weft/observe/dump.hpp>
#include <weft/observe/monitor.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

/// A span from the options, where zero means never.
WEFT_COLD WEFT_INLINE nanoseconds patience_of(std::chrono::nanoseconds span, const char* option) {
  if (span.count() < 0)
    throw std::invalid_argument(format("weft: options.{} must not be negative", {option}));
  return span.count() == 0 ? never : span.count();
}

WEFT_COLD WEFT_INLINE stall_detector::stall_detector(pool& home, reporter& out,
                                                     const options& chosen)
    : pool_(home),
      reporter_(out),
      threshold_(patience_of(chosen.stall_threshold, "stall_threshold")),
      handler_(chosen.on_stall),
      watches_(home.workers.size()) {}

WEFT_INLINE void stall_detector::tick(nanoseconds time) {
  if (threshold_ == never) return;
  // If the watcher was away too, the process was stopped or throttled, and no task is to blame.
  const nanoseconds passed =
      std::min(time - std::exchange(last_tick_, time), std::max(threshold_ / 4, millisecond));
  for (const auto& each : pool_.workers) {
    watch& seen = watches_[each->index];
    const std::uint64_t turn = each->turns;
    if (turn != seen.turn || each->current.get() == nullptr) {
      if (seen.progress == watch::stage::stalled) ++suppressed_;
      seen = {turn, time, 0, watch::stage::running, seen.count};
      continue;
    }
    seen.witnessed += passed;
    if (seen.witnessed < threshold_ || seen.progress == watch::stage::reported) continue;
    if (std::exchange(seen.progress, watch::stage::stalled) == watch::stage::running) ++seen.count;
    if (paid_until_ - time <= (burst - 1) * interval && report(*each, seen, time)) {
      seen.progress = watch::stage::reported;
      paid_until_ = std::max(paid_until_, time) + interval;
      suppressed_ = 0;
    }
  }
}

WEFT_COLD WEFT_INLINE bool stall_detector::report(worker& stalled, const watch& seen,
                                                  nanoseconds time) {
  stall_report made;
  {
    // A task stops being current before its worker next enters, and is freed only after that.
    const lock_hold hold(stalled.lock, lock_of(current_worker()));
    const task_block* task = stalled.current;
    if (task == nullptr || stalled.turns != seen.turn) return false;
    if (const char* name = name_of(*task)) made.task = name;
    if (task->group != 0) made.group = pool_.groups[task->group].name;
    made.last_await = task->location;
  }
  made.worker = stalled.index;
  made.duration = std::chrono::nanoseconds(time - seen.since);
  made.suppressed = suppressed_;
  made.text = format("weft: stall: {}{} has held worker {} for {} ms, {}\n",
                     {made.task.empty() ? "a task" : "task " + in_quotes(made.task),
                      made.group.empty() ? "" : " in group " + in_quotes(made.group), made.worker,
                      made.duration.count() / millisecond,
                      made.last_await.line() == 0
                          ? "since its start"
                          : "since its last await\n    " + describe_place(made.last_await)});
  if (suppressed_ > 0) made.text += format("    ({} more went unreported)\n", {suppressed_});
  return reporter_.post(
      [this, made = std::move(made)] { handler_ ? handler_(made) : print_report(made); });
}

WEFT_COLD WEFT_INLINE deadlock_detector::deadlock_detector(pool& home,
                                                           const blocking_pool& blocking,
                                                           reporter& out, const options& chosen)
    : pool_(home),
      blocking_(blocking),
      reporter_(out),
      handler_(chosen.on_deadlock),
      runs_(home.workers.size()),
      delay_(patience_of(chosen.deadlock_delay, "deadlock_delay")) {}

WEFT_INLINE std::uint64_t deadlock_detector::progress() const noexcept {
  std::uint64_t sum = 0;
  for (const run_count& each : runs_) sum += each.count;
  return sum;
}

// Blocking calls are left to `confirm`: one still counts for a moment after it has woken its task.
WEFT_INLINE nanoseconds deadlock_detector::all_asleep() noexcept {
  bool expects_event = false;
  for (const auto& each : pool_.workers)
    expects_event = expects_event || each->next_deadline != never || each->io->outstanding() > 0;
  const std::lock_guard lock(mutex_);
  suspected_ = progress();
  const bool suspect = !expects_event && suspected_ != reported_ && tasks_alive(pool_) > 0;
  return due_ = suspect ? after(now(), delay_) : never;
}

WEFT_INLINE void deadlock_detector::tick(nanoseconds time) {
  if (time < due_.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(mutex_);
  if (time < due_) return;
  due_ = never;
  const std::uint64_t since = suspected_;
  lock.unlock();
  if (blocking_.is_waking() || is_still(since)) reporter_.post([this, since] { confirm(since); });
}

/// It looks in the order in which a wake travels, so that none slips past.
WEFT_COLD WEFT_INLINE bool deadlock_detector::is_still(std::uint64_t since) const noexcept {
  if (blocking_.pending() != 0) return false;
  for (const auto& each : pool_.workers)
    if ((each->lock.peek() & worker_lock::mail) != 0) return false;
  return pool_.awake.load() == 0 && progress() == since;
}

WEFT_COLD WEFT_INLINE void deadlock_detector::confirm(std::uint64_t since) {
  for (backoff wait; blocking_.is_waking();) wait.pause();  // No later tick would look again.
  if (!is_still(since)) return;
  const task_dump dump = dump_tasks(pool_);
  if (dump.tasks == 0 || dump.waiting != dump.tasks || !is_still(since)) return;
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(reported_, since) == since) return;
    // Only a program that some thread does wake gets any further, and it is told ever more rarely.
    delay_ = std::min(delay_, never / 4) * 4;
  }
  deadlock_report made;
  made.tasks = dump.tasks;
  made.has_lock_cycle = dump.has_lock_cycle;
  made.text = format(
      "weft: {}deadlock: every task is waiting, and no timer, I/O or blocking call is pending\n{}",
      {dump.has_lock_cycle ? "" : "possible ", dump.text});
  handler_ ? handler_(made) : print_report(made);
}

}  // namespace weft::detail
