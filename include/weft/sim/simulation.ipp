#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <vector>
#include <weft/observe/task_walk.hpp>
#include <weft/sim/reactor.hpp>
#include <weft/sim/simulation.hpp>

namespace weft::detail {

WEFT_INLINE std::uint64_t simulation::checked_seed(const sim_options& chosen) {
  if (current_ != nullptr) misuse("a simulation cannot run inside another");
  if (current_worker() != nullptr)
    misuse("simulate() would block a worker; call it on a plain thread");
  if (chosen.time_slice.count() <= 0 || chosen.time_limit.count() <= 0)
    throw std::invalid_argument("weft: sim_options.time_slice and time_limit must be above zero");
  if (chosen.turn_time.count() < 0)
    throw std::invalid_argument("weft: sim_options.turn_time must not be negative");
  return chosen.seed;
}

WEFT_INLINE simulation::simulation(const sim_options& chosen)
    : seed(checked_seed(chosen)),
      program_dice(seed, sim_dice::stream::program),
      time_limit_(chosen.time_limit.count()),
      blocking_dice_(seed, sim_dice::stream::blocking),
      network_(sim_network::make(clock_, chosen)),
      workers_(clock_, wire().faults(), chosen) {
  make_executor(chosen);
  workers_.start(executor_->pool(), chosen.unfenced_locks);
  executor_->pool().drain_driver = [this](diversion& ending) {
    wait_for(static_cast<drain&>(ending));
  };
  current_ = this;
}

WEFT_INLINE void simulation::make_executor(const sim_options& chosen) {
  constexpr unsigned default_workers = 4;
  pool_settings settings;
  settings.cpus = chosen.workers != 0 ? unsigned{chosen.workers} : default_workers;
  settings.places.resize(settings.cpus);
  settings.time_slice = chosen.time_slice.count();
  settings.heavy_barriers = chosen.unfenced_locks && enable_heavy_barrier();
  settings.scatter = chosen.shuffle;
  settings.seed = sim_dice(seed, sim_dice::stream::pool).word();

  std::vector<std::unique_ptr<reactor>> reactors;
  reactors.reserve(settings.cpus);
  for (unsigned index = 0; index < settings.cpus; ++index)
    reactors.push_back(std::make_unique<sim_reactor>(
        *network_, [this, index] { workers_.rouse(index); }, strayed_));

  options reporting;
  reporting.on_unhandled = chosen.on_unhandled;
  if (!reporting.on_unhandled)
    reporting.on_unhandled = [kept = std::weak_ptr(failure_),
                              failed_seed = seed](const unhandled_error& report) {
      const auto failure = kept.lock();
      if (!failure) return print_unhandled(report);
      if (report.superseded || *failure) return;
      const std::string reason = fmt::format("unhandled exception in {}: {}", report.task,
                                             describe_exception(report.error));
      *failure = std::make_exception_ptr(sim_failure(failed_seed, reason, report.error));
    };
  executor_ = std::make_unique<weft::executor>(reporting, std::move(settings), std::move(reactors));
}

WEFT_INLINE simulation::halt simulation::advance(const std::function<bool()>& is_over,
                                                 const drain* draining) {
  const nanoseconds limit = after(clock_.time(), time_limit_);
  watcher& watch = executor_->pool().watch;
  blocking_pool& calls = executor_->blocking_pool();
  while (!is_over()) {
    if (clock_.time() > limit) return halt::late;
    wire().deliver_due();
    workers_.wake_due();
    if (watch.due() <= clock_.time()) watch.tick();
    const nanoseconds drains_due = draining != nullptr ? workers_.serve_drains(*draining) : never;
    if (draining != nullptr && is_over()) break;

    const bool held = draining != nullptr && draining->wants_solitude();
    const bool may_step = workers_.any_ready() && !held;
    constexpr std::uint32_t call_odds = 8;
    const std::size_t queued = calls.pending();
    if (queued > 0 && (!may_step || blocking_dice_.one_in(call_odds))) {
      calls.run_queued(blocking_dice_.below(queued));
    } else if (may_step) {
      workers_.step();
    } else if (const nanoseconds next =
                   std::min({held ? workers_.next_timer() : workers_.next_due(), wire().next_due(),
                             drains_due});
               next != never) {
      clock_.jump_to(std::min({next, watch.due(), after(limit, 1)}));
    } else {
      return halt::stuck;
    }
  }
  return halt::over;
}

/// Runs the rest of the world from inside a destructor, which nothing can be thrown out of.
WEFT_INLINE void simulation::wait_for(const drain& ending) noexcept {
  worker& self = *current_worker();
  const bool was_stepped = workers_.set_aside(self);
  set_current_worker(nullptr);
  for (int round = 1;; ++round) {
    const halt reason = advance([&] { return ending.is_over(); }, &ending);
    if (reason == halt::over) break;
    blame(reason, " while a running generator was being destroyed");
    if (round == most_rounds || !cancel_shielded_tasks())
      fatal(describe_exception(*failure_).c_str());
  }
  set_current_worker(&self);
  if (was_stepped) workers_.go_on(self);
}

WEFT_INLINE void simulation::blame(halt reason, const char* when) {
  if (reason == halt::over || *failure_) return;
  const std::string text =
      reason == halt::stuck
          ? fmt::format("deadlock{}: every task is waiting, and nothing can wake one", when)
          : fmt::format("the time limit of {} s passed{}",
                        static_cast<double>(time_limit_) / second, when);
  *failure_ = std::make_exception_ptr(sim_deadlock(seed, text, executor_->dump()));
}

WEFT_INLINE void simulation::run(const std::function<bool()>& is_over) {
  blame(advance([&] { return *failure_ || strayed_ || is_over(); }), "");
  shut_down();
  if (strayed_)
    throw sim_failure(seed, "a descriptor that was opened outside the simulation is not simulated");
  if (*failure_) std::rethrow_exception(*failure_);
}

/// As an executor's destructor would, except that it does not put up with a hang.
WEFT_INLINE void simulation::shut_down() {
  for (const root_kind kind : shutdown_order) {
    if (end_roots(kind)) continue;
    std::ignore = executor_.release();  // A suspended frame must never be destroyed.
    return;
  }
}

/// False if some would not end.
WEFT_INLINE bool simulation::end_roots(root_kind kind) {
  executor_->pool().for_each_root(kind, [this](family& roots) {
    if (roots.close(closing_)) ++closing_.open;
  });
  for (int round = 0; round < most_rounds; ++round) {
    const halt reason = advance([this] { return closing_.open == 0; });
    if (reason == halt::over) return true;
    blame(reason, " after the work had ended and the other tasks had been cancelled");
    if (!cancel_shielded_tasks()) break;
  }
  return false;
}

/// False if there was none.
WEFT_INLINE bool simulation::cancel_shielded_tasks() {
  std::vector<task_block*> found;
  walk_tasks(executor_->pool(), [&](const task_view& seen) {
    if (!seen.task.is_cancelled()) found.push_back(const_cast<task_block*>(&seen.task));
    return no_tag;
  });
  canceller each(nullptr);
  for (task_block* task : found) each.cancel(*task);
  return !found.empty();
}

}  // namespace weft::detail
