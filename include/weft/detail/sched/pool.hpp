#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <vector>
#include <weft/detail/base/callback.hpp>
#include <weft/detail/os/topology.hpp>
#include <weft/detail/sched/error_sink.hpp>
#include <weft/detail/sched/groups.hpp>
#include <weft/detail/sched/observer.hpp>
#include <weft/detail/sched/watcher.hpp>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

struct pool_settings {
  std::vector<cpu_place> places;  // One for each worker.
  bool pin = false;
  unsigned cpus = 1;  // How many threads can really run at once.
  nanoseconds time_slice = tuning::steady_tick;
  bool relaxed_ticks = true;  // Whether a lone worker may have them: see watcher.hpp.
  bool heavy_barriers = false;
  bool rescue = true;
  bool scatter = false;  // Moves tasks at random on every turn, to shake out faults.
  std::uint64_t seed = 0;
};

/// A generator's step works for whoever awaits it, perhaps behind a shield, and takes its cancel
/// from there. So a pool that stops cancels the steps only once the other tasks have ended.
enum class root_kind : std::uint8_t { tasks, steps };
inline constexpr root_kind shutdown_order[] = {root_kind::tasks, root_kind::steps};

/// The workers of one executor and what they share.
struct pool : immovable {
  /// Makes the workers but starts no thread.
  pool(pool_settings chosen, std::vector<std::unique_ptr<reactor>> reactors,
       error_sink::reference sink, void* owner);
  /// Cancels every task and waits for it.
  ~pool();

  void start_threads();

  /// Where a task that cannot stay on its spawner's worker should start. Any thread.
  worker& place(std::uint8_t group) noexcept;

  /// The worker to pin a task of `group` to. Throws `std::invalid_argument` if it cannot be.
  worker& pin_to(std::size_t index, std::uint8_t group) const;

  bool has_sleepers() const noexcept {
    return awake.load(std::memory_order_relaxed) < workers.size();
  }

  nanoseconds tick_period() const noexcept {
    return std::clamp(settings.time_slice, tuning::first_tick, tuning::steady_tick);
  }

  /// Calls `action` with each root family, or each of one kind.
  template <class Action>
  void for_each_root(Action action) {
    for (const root_kind kind : shutdown_order) for_each_root(kind, action);
  }
  template <class Action>
  void for_each_root(root_kind kind, Action action) {
    if (kind == root_kind::tasks) action(guests);
    for (const auto& each : workers) action(kind == root_kind::tasks ? each->roots : each->steps);
  }

  const pool_settings settings;
  const error_sink::reference errors;
  void* const facade;         // The executor.
  const unsigned generation;  // Of `fork`.
  std::vector<std::unique_ptr<worker>> workers;
  std::vector<std::thread> threads;
  std::atomic<bool> stopping{false};
  group_table groups;
  std::unique_ptr<observer> observed_by;    // May be null. It is set before any worker runs.
  callback<void(diversion&)> drain_driver;  // Of whoever steps the workers: waits for a drain.

  alignas(cache_line) std::atomic<unsigned> awake{0};
  // Hints with many writers. The tasks that failed a trial may well end up on the other worker.
  published<nanoseconds> trial_interval{tuning::first_trial};
  published<unsigned> escorts;  // How many more to call: see idle.hpp.
  watcher watch{*this};

  alignas(cache_line) family guests;      // Tasks that were spawned from outside.
  std::atomic<std::uint64_t> refused{0};  // Tasks that count as spawned, but never joined a family.
  /// Threads of no worker here that are in the middle of posting.
  alignas(cache_line) std::atomic<unsigned> visitors{0};
  std::atomic<unsigned> next_placement{0};
  alignas(cache_line) frame_depot depot;
};

}  // namespace weft::detail
