#pragma once

// Steps a pool's workers on one thread, in place of their own.
//
// A step is one turn of a task, or one step of idling. The seed picks the worker, the task among
// that worker's ready ones, and how many awaits it may pass before it is preempted; the pool's
// `scatter` moves tasks. How strongly each of these varies is itself drawn once for each run, since
// some bugs need a switch at every await and others a long stretch without one.
//
// The shuffle keeps what the scheduler promises: a task that yields overtakes nobody, and the child
// of a timeout gets its first turn at once.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>
#include <weft/core/drain.hpp>
#include <weft/detail/sched/scheduler.hpp>
#include <weft/detail/sched/steal.hpp>
#include <weft/sim/wire.hpp>

namespace weft::detail {

class sim_workers : immovable {
 public:
  sim_workers(sim_clock& time, const sim_faults& faults, const sim_options& chosen);

  /// Takes the pool's workers over, and puts them to sleep.
  void start(pool& stepped, bool unfenced_locks);

  /// Makes a worker ready if it sleeps.
  void rouse(unsigned index);

  /// When the next worker becomes ready by itself; `wake_due` makes it so.
  nanoseconds next_due() const noexcept { return alarms_.empty() ? never : alarms_.begin()->first; }
  void wake_due();

  bool any_ready() const noexcept { return !ready_.empty(); }
  void step();

  /// Takes a worker that drains out of the steps; false if it was out already. `go_on` undoes it.
  bool set_aside(const worker& self);
  void go_on(const worker& self);

  /// The earliest deadline of any worker's timers, whether or not that worker is being stepped.
  nanoseconds next_timer() const noexcept;

  /// Runs what all drains want, until `innermost` is over. Gives the time to call it again by.
  nanoseconds serve_drains(const drain& innermost);

 private:
  enum class stage : std::uint8_t { running, searching, asleep };

  struct seat {
    stage doing = stage::running;
    std::optional<nanoseconds> resumes_at;  // Empty while it is ready.
    std::optional<thief> hunt;
    nanoseconds search_end = 0;
  };

  /// How far into a line the shuffle reaches, which bounds the cost of a step.
  static constexpr std::uint32_t reach = 64;
  static constexpr nanoseconds longest_stall = 5 * millisecond;

  // Each of these gives the time at which the worker is ready again.
  nanoseconds run(worker& self, seat& state);
  nanoseconds search(worker& self, seat& state);
  nanoseconds rest(worker& self, seat& state);

  void shuffle(worker& self);
  void pause(unsigned index, nanoseconds until);
  void resume(unsigned index);

  sim_clock& clock_;
  const sim_faults& faults_;
  const nanoseconds turn_time_;
  const bool shuffles_;
  sim_dice dice_;

  // The run's temper. The first two are as in "one step in so many".
  const std::uint32_t switch_odds_;
  const std::uint32_t overtake_odds_;
  const int longest_budget_;

  pool* pool_ = nullptr;
  std::vector<seat> seats_;
  std::vector<unsigned> ready_;
  std::size_t last_ = 0;  // A position in `ready_`.
  std::set<std::pair<nanoseconds, unsigned>> alarms_;
  std::unordered_set<const task_block*> yielders_;  // Only looked up, so addresses decide nothing.
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/sim/workers.ipp>
#endif
