#pragma once

// Making a task ready. All of it only enqueues.
//
// A wake goes to the task's own worker, the only one that knows whether the task has finished
// suspending. No other thread ever sees a frame that is still running.

#include <weft/detail/base/slot.hpp>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

/// Under `host`'s lock: queues a task of a group other than the one that is running.
void shelve(worker& host, task_block& task) noexcept;

/// Under `host`'s lock.
WEFT_HOT void enqueue(worker& host, task_block& task) noexcept {
  if (task.group == host.group) [[likely]] {
    host.queue.push(task);
  } else {
    shelve(host, task);
  }
}

/// Under `host`'s lock, for a task that is being parked.
WEFT_HOT void set_alarm(worker& host, task_block& task, timer& alarm) noexcept {
  alarm.task = &task;
  task.state = task_block::phase::parked_timed;
  host.timers.insert(alarm);
  if (alarm.deadline < host.next_deadline) host.next_deadline = alarm.deadline;
}

/// Under `host`'s lock.
void disarm(worker& host, task_block& task) noexcept;

/// Under the lock of the task's owner. True if the task was parked and must now be queued.
WEFT_HOT bool unpark(worker& host, task_block& task, resumption how) noexcept {
  if (task.state != task_block::phase::parked) [[unlikely]] {
    if (task.state == task_block::phase::active) {
      task.woken = how;
      return false;
    }
    if (task.state == task_block::phase::parked_timed) disarm(host, task);
  }
  task.state = task_block::phase::active;
  task.resume = how;
  return true;
}

/// Under the lock of the task's owner: has a parked task withdraw from its wait.
inline void interrupt(worker& host, task_block& task) noexcept {
  if (task.state != task_block::phase::parked && task.state != task_block::phase::parked_timed)
    return;
  unpark(host, task, resumption::withdraw);
  enqueue(host, task);
}

/// Under `host`'s lock. False if the task is not this worker's.
WEFT_HOT bool wake_here(worker& host, wait& waiter) noexcept {
  task_block* task = waiter.task;
  // Pairs with the store by which another worker gave the task away.
  if (task == nullptr || task->owner.load(std::memory_order_acquire) != &host) [[unlikely]]
    return false;
  if (unpark(host, *task, waiter.on_wake)) enqueue(host, *task);
  return true;
}

/// Makes a worker look at its state, waking it if it sleeps. The caller keeps the pool alive.
inline void alert(worker& target) noexcept {
  // The lease is the same lock, but is not kept in a cache line that the owner writes.
  if (announce_mail(*target.lease)) target.io->interrupt();
}

/// Sends a wake to the inbox of the task's owner. It waits for nothing. Any thread.
void post_wake(worker* self, wait& waiter) noexcept;

/// Sends a ready task to the inbox of its owner. It waits for nothing. Any thread.
void post_task(worker* self, task_block& task) noexcept;

/// Queues a ready task on its owner. Any thread that holds no lock.
void submit_task(worker* self, task_block& task) noexcept;

/// Any thread that holds no lock. The wait, and what it waited on, may be gone on return.
void wake(worker* self, wait& waiter) noexcept;
void wake_all(worker* self, list<wait> waiters) noexcept;

/// Holds a worker's lock from any thread, and makes that worker notice what changed.
class visit : immovable {
 public:
  visit(worker& host, worker* self) noexcept : host_(host), hold_(host.lock, lock_of(self)) {}
  ~visit() {
    if (hold_.foreign()) alert(host_);
  }

 private:
  worker& host_;
  lock_hold hold_;
};

/// Cancels tasks, keeping a worker's lock from one to the next. The caller holds an unbiased lock
/// that keeps the tasks from ending.
class canceller : immovable {
 public:
  explicit canceller(worker* self) noexcept : self_(self) {}
  ~canceller() { let_go(); }
  void cancel(task_block& task) noexcept;

 private:
  void let_go() noexcept {
    if (host_ != nullptr) visit_.destroy();
  }

  worker* self_;
  worker* host_ = nullptr;
  storage<visit> visit_;
};

}  // namespace weft::detail
