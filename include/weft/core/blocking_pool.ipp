#pragma once

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <new>
#include <system_error>
#include <utility>
#include <weft/core/blocking_pool.hpp>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/sched/scheduler.hpp>

namespace weft::detail {

WEFT_COLD WEFT_INLINE blocking_pool::~blocking_pool() {
  {
    const hold held(mutex_);
    stopping_ = true;  // From here on no thread changes `runners_` or `exited_`.
    while (rouse_one()) {
    }
  }
  for (runner& each : runners_) each.thread.join();
  if (exited_.joinable()) exited_.join();
}

WEFT_INLINE int blocking_pool::submit(blocking_job& job, wait& waiter) noexcept {
  const hold held(mutex_);
  if (!rouse_one() && runners_.size() < limit_) {
    // To queue it behind the running calls could hang: they may be waiting for this one.
    if (const int refusal = start_thread()) return refusal;
  }
  job.waiter = &waiter;
  queue_.push_back(job);
  ++queued_;
  pending_.fetch_add(1, std::memory_order_relaxed);
  return 0;
}

WEFT_INLINE blocking_pool::recall blocking_pool::withdraw(blocking_job& job,
                                                          bool may_abandon) noexcept {
  const hold held(mutex_);
  const bool started = job.progress != blocking_job::stage::queued;
  if (job.progress == blocking_job::stage::finished || (started && !may_abandon))
    return recall::too_late;
  job.waiter = nullptr;
  pending_.fetch_sub(1, std::memory_order_relaxed);
  if (started) return recall::abandoned;
  queue_.remove(job);
  --queued_;
  return recall::removed;
}

WEFT_COLD WEFT_INLINE bool blocking_pool::runs_this_thread() noexcept {
  const hold held(mutex_);
  for (const runner& each : runners_)
    if (each.thread.get_id() == std::this_thread::get_id()) return true;
  return false;
}

WEFT_INLINE std::size_t blocking_pool::queued() noexcept {
  const hold held(mutex_);
  return queued_;
}

WEFT_INLINE bool blocking_pool::run_queued(std::size_t position) noexcept {
  hold held(mutex_);
  if (position >= queued_) return false;
  blocking_job* job = queue_.front();
  for (; position > 0; --position) job = job->next;
  execute(held, *job, nullptr);
  return true;
}

WEFT_INLINE int blocking_pool::start_thread() noexcept {
  try {
    std::list<runner> fresh(1);
    std::thread& thread = fresh.front().thread;
    thread = std::thread(thread_body([this, self = fresh.begin()] { serve(self); }));
    // Not left to the thread, which would first have to get a turn on this worker's CPU.
    if (!cpus_.empty()) run_on_cpus(cpus_, thread.native_handle());
    runners_.splice(runners_.end(), fresh);
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

WEFT_INLINE void blocking_pool::serve(runner_place self) noexcept {
  ::pthread_setname_np(::pthread_self(), "weft-blocking");
  const std::chrono::nanoseconds patience(std::min(idle_time_, never / 2));
  hold held(mutex_);
  for (;;) {
    if (!self->called.wait_for(held, patience, [&] { return !self->idle; })) break;
    if (blocking_job* job = queue_.front()) {
      execute(held, *job, &*self);
    } else if (stopping_) {
      return;
    } else {
      rest(*self);
    }
  }
  idle_.remove(*self);
  std::thread earlier = std::exchange(exited_, std::move(self->thread));
  runners_.erase(self);
  held.unlock();
  if (earlier.joinable()) earlier.join();
}

WEFT_INLINE void blocking_pool::execute(hold& held, blocking_job& job, runner* self) noexcept {
  queue_.remove(job);
  --queued_;
  job.progress = blocking_job::stage::running;
  held.unlock();
  job.run();
  held.lock();
  job.progress = blocking_job::stage::finished;
  wait* waiter = job.waiter;
  // Idle before the wake, or the task's next call would start another thread.
  if (waiter != nullptr && self != nullptr && queue_.empty()) rest(*self);
  held.unlock();
  if (waiter != nullptr) {
    ++waking_;
    wake(current_worker(), *waiter);
    pending_.fetch_sub(1, std::memory_order_release);  // Pairs with `pending`.
    --waking_;
  } else {
    delete &job;
  }
  if (self != nullptr && self->idle && cpus_.size() != 1) linger(held, *self);
  if (!held) held.lock();
}

WEFT_INLINE void blocking_pool::linger(hold& released, runner& self) noexcept {
  if (self.naps_due > 0) {
    --self.naps_due;
    return;
  }
  // Its caller still has the lock, and to wait for that would be a sleep after all.
  for (backoff wait; !wait.tired(); wait.pause())
    if (!self.idle && released.try_lock()) return;
  self.naps_due = naps_after_vain_spin;
}

WEFT_INLINE void blocking_pool::rest(runner& self) noexcept {
  self.idle = true;
  idle_.push_front(self);
}

WEFT_INLINE bool blocking_pool::rouse_one() noexcept {
  runner* latest = idle_.pop_front();
  if (latest == nullptr) return false;
  latest->idle = false;
  latest->called.notify_one();
  return true;
}

}  // namespace weft::detail
