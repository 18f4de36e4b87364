#pragma once

// The watcher is a thread that ticks while any worker is awake. Each tick raises every busy
// worker's slice flag and rescues those that are overdue: it seizes the worker, collects its mail,
// I/O and timers for it, and hands the ready tasks to others.
//
// A task that spawns or wakes a crowd holds its worker too, but to move them all could slow it
// tenfold. Only a sample goes, with the older tasks and what the rescue has collected. If those are
// no trifles, their taker steals more.
//
// The first worker to wake arms the timer and the last to sleep disarms it, so short bursts cost no
// context switch and an idle pool has no wake-ups. No wake-up depends on a tick.
//
// A lone worker has no rescuer. If it keeps running out of tasks, and they neither yield nor call
// `checkpoint`, then ticks do nothing for it but take its CPU, so they grow rarer.
//
// Rejected: a clock read at each await (26 ns); a countdown, which cannot know how long its steps
// are; and a timeout on the ring, which epoll lacks and which rescues nobody.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <weft/detail/os/unique_fd.hpp>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

class watcher : immovable {
 public:
  explicit watcher(pool& watched) noexcept : pool_(watched) {}

  void start_thread();
  void stop_thread() noexcept;

  /// A worker, outside. These also keep `pool::awake`.
  void worker_wakes(nanoseconds time) noexcept;
  void worker_sleeps(bool probably_for_long) noexcept;

  /// A worker, outside, that now needs slices to end on time.
  void hurry() noexcept;

  /// For the thread, or for a driver that stands in for it: call `tick` when `due` has come.
  nanoseconds due() const noexcept { return due_; }
  void tick() noexcept;

 private:
  /// Gives the time by which the worker should be looked at again.
  nanoseconds inspect(worker& suspect, nanoseconds time) noexcept;
  /// Once for each time that it is stuck: has its waiting I/O submitted again by an idle worker.
  void evict_io(worker& victim) noexcept;
  void rescue(worker& victim, bool stuck, nanoseconds time) noexcept;
  bool can_help(const worker& helper, bool victim_is_stuck, nanoseconds time) const noexcept;

  // Under `mutex_`.
  bool may_relax(nanoseconds time) noexcept;
  void set_timer(nanoseconds deadline) noexcept;
  bool stand_down() noexcept;

  pool& pool_;
  std::mutex mutex_;
  std::atomic<bool> armed_{false};
  std::atomic<bool> stirred_{false};  // A worker has woken since the last tick.
  published<nanoseconds> due_{never};
  nanoseconds period_ = 0;
  std::int64_t yields_seen_ = 0;
  bool stopping_ = false;
  bool followed_up_ = false;  // The last tick came early, to reap after a heavy barrier.
  unique_fd timer_;
  std::thread thread_;
};

}  // namespace weft::detail
