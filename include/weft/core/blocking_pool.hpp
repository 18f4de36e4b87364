#pragma once

// The threads that run one executor's blocking calls.
//
// A call goes to the thread that became idle last, so that under a light load the others stay idle
// long enough to exit. A thread that exits joins the one that exited before it, and the destructor
// joins the rest.
//
// To wake a thread costs several times as much as a short call. So one that has answered spins for
// a moment, as long as that keeps catching the task's next call.

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <thread>
#include <vector>
#include <weft/detail/base/list.hpp>
#include <weft/detail/base/published.hpp>
#include <weft/detail/base/time.hpp>
#include <weft/detail/sched/wait.hpp>

namespace weft::detail {

/// One call. From `submit` on, its members are under the pool's lock.
struct blocking_job {
  enum class stage : std::uint8_t { queued, running, finished };

  blocking_job() = default;
  blocking_job(blocking_job&&) = default;
  virtual ~blocking_job() = default;

  virtual void run() noexcept = 0;

  wait* waiter = nullptr;  // Null once it is abandoned.
  blocking_job* next = nullptr;
  blocking_job* previous = nullptr;
  stage progress = stage::queued;
};

class blocking_pool : immovable {
 public:
  enum class recall : std::uint8_t {
    removed,    // It never ran.
    abandoned,  // It is running, and the pool will delete it.
    too_late,   // Its waiter will be woken.
  };

  /// Starts no thread yet. Threads run on `cpus`, or where their maker may if that is empty.
  blocking_pool(std::size_t limit, nanoseconds idle_time, std::vector<unsigned> cpus)
      : limit_(limit), idle_time_(idle_time), cpus_(std::move(cpus)) {}

  /// No call may be awaited any more. Waits for those that were abandoned.
  ~blocking_pool();

  /// Queues a job, whose end wakes `waiter`. Gives 0, or the error number with which the system
  /// refused the thread that the job needs; it is then not queued.
  int submit(blocking_job& job, wait& waiter) noexcept;

  /// Takes a job back. Only one that came from `new` may be abandoned.
  recall withdraw(blocking_job& job, bool may_abandon) noexcept;

  /// How many calls will yet wake a task. A call counts until its wake has been sent. Any thread.
  std::size_t pending() const noexcept { return pending_.load(std::memory_order_acquire); }

  /// Whether a call still counts as pending although its task may have been woken.
  bool is_waking() const noexcept { return waking_ != 0; }

  /// Whether the caller is one of this pool's threads.
  bool runs_this_thread() noexcept;

  // For a simulator, which runs the calls itself.

  /// Before the first call: from now on jobs only queue up.
  void forbid_threads() noexcept { limit_ = 0; }
  /// How many jobs have not started.
  std::size_t queued() noexcept;
  /// Runs the job at `position` in the queue, oldest first, and wakes its task. False if there is
  /// no such job. The caller holds no lock.
  bool run_queued(std::size_t position = 0) noexcept;

 private:
  struct runner {
    std::thread thread;
    std::condition_variable called;
    published<bool> idle;  // Its own thread also reads it without the lock.
    int naps_due = 0;      // Before it next tries to `linger`.
    runner* next = nullptr;
    runner* previous = nullptr;
  };
  using runner_place = std::list<runner>::iterator;
  using hold = std::unique_lock<std::mutex>;

  /// A spin in vain costs about as much as one sleep, so it is rare until one succeeds.
  static constexpr int naps_after_vain_spin = 32;

  int start_thread() noexcept;
  void serve(runner_place self) noexcept;
  void execute(hold& held, blocking_job& job, runner* self) noexcept;
  void linger(hold& released, runner& self) noexcept;
  void rest(runner& self) noexcept;
  bool rouse_one() noexcept;

  std::size_t limit_;
  const nanoseconds idle_time_;
  const std::vector<unsigned> cpus_;
  std::atomic<std::size_t> pending_{0};
  std::atomic<unsigned> waking_{0};

  std::mutex mutex_;
  list<blocking_job> queue_;
  std::size_t queued_ = 0;
  std::list<runner> runners_;
  list<runner> idle_;  // The latest first.
  std::thread exited_;
  bool stopping_ = false;
};

/// The pool of the worker's executor.
blocking_pool& blocking_pool_of(worker& self) noexcept;

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/core/blocking_pool.ipp>
#endif
