#pragma once

#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/detail/sched/steal.hpp>
#include <weft/detail/sched/waiter_list.hpp>

namespace weft::detail {

WEFT_INLINE void read_mail(worker& host, nanoseconds time) noexcept {
  accept_mail(host.lock);
  unsigned messages = 0;
  for (task_block* task = host.arrivals.take_all(); task != nullptr; ++messages)
    enqueue(host, *std::exchange(task, task->next));

  for (wait* rest = host.wakes.take_all(); rest != nullptr; ++messages) {
    wait& waiter = *std::exchange(rest, rest->next);
    task_block& task = *waiter.task;
    ++host.wakes_received;
    host.last_waker = waiter.waker;
    if (task.owner.load(std::memory_order_acquire) != &host) {
      post_wake(&host, waiter);  // It was stolen while queued to withdraw.
    } else if (unpark(host, task, waiter.on_wake) && !follow_waker(host, waiter, time)) {
      enqueue(host, task);
    }
  }
  host.linger = messages >= tuning::flood ? std::uint16_t{tuning::linger_time} : std::uint16_t{0};
}

WEFT_INLINE void reap_io(worker& host, nanoseconds time) noexcept {
  request_list finished;
  host.io->poll(time, finished);
  if (finished.empty()) return;
  host.reaped -= (host.reaped + 1) / 2;
  while (io_request* request = finished.pop_front()) {
    ++host.reaped;
    wait& waiter = *static_cast<wait*>(request->waiter);
    if (waiter_list::claim(waiter) && !wake_here(host, waiter)) post_wake(&host, waiter);
  }
}

WEFT_INLINE void fire_timers(worker& host, nanoseconds time) noexcept {
  while (heap_node* next = host.timers.first_due(time)) {
    auto& due = static_cast<timer&>(*next);
    due.fired = true;
    ++host.counters.timers_fired;
    if (due.is_timeout)
      host.home.groups[due.task->group].timeouts.fetch_add(1, std::memory_order_relaxed);
    interrupt(host, *due.task);
  }
  const nanoseconds deadline = host.timers.earliest();
  if (deadline != host.next_deadline) host.next_deadline = deadline;
}

WEFT_INLINE void collect(worker& host, nanoseconds time) noexcept {
  if ((host.lock.peek() & worker_lock::mail) != 0) read_mail(host, time);
  reap_io(host, time);
  fire_timers(host, time);
}

/// A reprieve lasts as long as each turn only starts a deeper child.
WEFT_INLINE void review_reprieve(worker& self) noexcept {
  if (self.successor != nullptr && self.successor->resume == resumption::start) {
    self.serve_at_turn = 0;
  } else {
    self.timers.insert(*std::exchange(self.reprieved, nullptr));
  }
}

[[gnu::noinline]] WEFT_INLINE void serve(worker& self) noexcept {
  const bool ticked = (self.lock.peek() & worker_lock::tick) != 0;
  if (ticked) self.lock.lower(worker_lock::tick);

  const nanoseconds time = now();
  const nanoseconds busy = time - self.served_at;
  self.served_at = time;
  self.counters.busy_time += static_cast<std::uint64_t>(busy);
  self.serve_at_turn = self.turns + (self.home.settings.scatter ? 1 : tuning::turns_per_service);
  if (self.slice_turn != self.turns) {
    self.slice_turn = self.turns;
    self.slice_start = time;
  }

  if (self.reprieved != nullptr) review_reprieve(self);
  collect(self, time);
  if (ticked) self.queue.age_forks();
  if (self.home.groups.size() > 1) {
    charge_group(self, ticked || busy >= tuning::steady_tick ? self.meter.used_of(busy) : busy);
    if (ticked) balance_groups(self);
  }
  share_work(self, time, busy);
  self.old_line = self.queue.length();
}

[[gnu::noinline]] WEFT_INLINE bool slice_is_spent(worker& self) noexcept {
  if ((self.lock.peek() & worker_lock::unsliced) != 0) {
    self.lock.lower(worker_lock::unsliced);
    self.home.watch.hurry();
  }
  const own_hold hold(self.lock);
  const std::uint64_t due = self.serve_at_turn;  // The observer may be waiting for that turn.
  serve(self);
  self.serve_at_turn = std::min(due, self.serve_at_turn.get());
  // Ticks are a slice apart but not exact, and to miss one narrowly would add a whole slice.
  const nanoseconds slice = self.home.settings.time_slice;
  if (self.served_at - self.slice_start < slice - slice / 8 && !group_outranked(self)) return false;
  self.serve_at_turn = 0;
  ++self.counters.forced_yields;
  return true;
}

}  // namespace weft::detail
