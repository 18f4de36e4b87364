#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include <weft/core/blocking_pool.hpp>
#include <weft/core/options.hpp>
#include <weft/detail/sched/observer.hpp>
#include <weft/observe/detectors.hpp>
#include <weft/observe/reporter.hpp>
#include <weft/observe/sampler.hpp>
#include <weft/observe/trace.hpp>

namespace weft::detail {

/// From the counters, so it may be off while tasks come and go. Any thread.
std::uint64_t tasks_alive(const pool& home) noexcept;

/// An entry in the list by which a debugger finds the pools of a process. See lib/weft-gdb.py.
class pool_listing : immovable {
 public:
  explicit pool_listing(pool& listed);
  ~pool_listing();

 private:
  pool_listing* next_;
  [[maybe_unused]] pool* pool_;
};

/// An executor's observer. It hands each call on to the parts that want it.
class monitor final : public observer {
 public:
  monitor(pool& home, const blocking_pool& blocking, const options& chosen);

  void picked(worker& self, const task_block* next) noexcept override;
  void waking(worker& self, const task_block& task) noexcept override;
  void tick(nanoseconds time) noexcept override;
  nanoseconds all_asleep() noexcept override;
  void stop() noexcept override;

  /// All but the tasks alive in each group. Any thread that holds no lock.
  executor_stats stats();

 private:
  void print_state();

  pool& pool_;
  const blocking_pool& blocking_;
  const nanoseconds started_at_ = now();
  const bool simulated_ = virtual_time != nullptr;  // Then no other thread may look at the pool.
  pool_listing listing_{pool_};
  std::vector<sampler> samplers_;
  std::optional<tracer> tracer_;
  executor_stats printed_;  // These two are the reporter's: what it printed last, and when.
  nanoseconds printed_at_ = started_at_;
  reporter reporter_;
  stall_detector stalls_;
  deadlock_detector deadlocks_;
};

}  // namespace weft::detail
