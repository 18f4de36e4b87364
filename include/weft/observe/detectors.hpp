#pragma once

// Noticing stalls and deadlocks. Both ride on the watcher's timer, and add no wake-up of their own
// but one for a suspected deadlock.

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>
#include <weft/core/blocking_pool.hpp>
#include <weft/core/options.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/observe/reporter.hpp>

namespace weft::detail {

/// A worker has stalled if its count of turns stands still from tick to tick.
class stall_detector {
 public:
  stall_detector(pool& home, reporter& out, const options& chosen);

  /// The watcher.
  void tick(nanoseconds time);

  /// Any thread.
  std::uint64_t count(unsigned worker_index) const noexcept { return watches_[worker_index].count; }

 private:
  /// So many reports may come at once, and after them one in each interval.
  static constexpr int burst = 3;
  static constexpr nanoseconds interval = second;

  struct watch {
    enum class stage : std::uint8_t { running, stalled, reported };

    std::uint64_t turn = 0;
    nanoseconds since = 0;
    nanoseconds witnessed = 0;
    stage progress = stage::running;
    counter count;
  };

  bool report(worker& stalled, const watch& seen, nanoseconds time);

  pool& pool_;
  reporter& reporter_;
  const nanoseconds threshold_;
  const std::function<void(const stall_report&)> handler_;
  std::vector<watch> watches_;
  nanoseconds last_tick_ = 0;
  nanoseconds paid_until_ = 0;
  std::uint64_t suppressed_ = 0;
};

/// A deadlock is suspected when all workers sleep with tasks alive and no timer or I/O pending, and
/// reported if no task has run some time later.
class deadlock_detector {
 public:
  deadlock_detector(pool& home, const blocking_pool& blocking, reporter& out,
                    const options& chosen);

  /// As `observer`'s functions.
  void picked(const worker& self) noexcept { ++runs_[self.index].count; }
  nanoseconds all_asleep() noexcept;
  void tick(nanoseconds time);

 private:
  struct alignas(cache_line) run_count {
    counter count;
  };

  /// A number that changes if any task runs, but not if a worker merely wakes.
  std::uint64_t progress() const noexcept;
  bool is_still(std::uint64_t since) const noexcept;
  void confirm(std::uint64_t since);

  pool& pool_;
  const blocking_pool& blocking_;
  reporter& reporter_;
  const std::function<void(const deadlock_report&)> handler_;
  std::vector<run_count> runs_;

  std::atomic<nanoseconds> due_{never};
  std::mutex mutex_;
  nanoseconds delay_;
  std::uint64_t suspected_ = 0;  // These two are values of `progress`.
  std::uint64_t reported_ = 0;
};

}  // namespace weft::detail
