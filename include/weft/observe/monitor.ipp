#pragma once

#include <memory>
#include <mutex>
#include <weft/core/environment.hpp>
#include <weft/core/executor.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/observe/dump.hpp>
#include <weft/observe/monitor.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

extern "C" {
WEFT_PROCESS_WIDE [[gnu::used]] inline pool_listing* weft_pools = nullptr;
}
WEFT_PROCESS_WIDE inline std::mutex pool_listings;

WEFT_COLD WEFT_INLINE pool_listing::pool_listing(pool& listed) : pool_(&listed) {
  const std::lock_guard lock(pool_listings);
  next_ = std::exchange(weft_pools, this);
}

WEFT_COLD WEFT_INLINE pool_listing::~pool_listing() {
  const std::lock_guard lock(pool_listings);
  pool_listing** link = &weft_pools;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

WEFT_COLD WEFT_INLINE monitor::monitor(pool& home, const blocking_pool& blocking,
                                       const options& chosen)
    : pool_(home),
      blocking_(blocking),
      samplers_(home.workers.size()),
      stalls_(home, reporter_, chosen),
      deadlocks_(home, blocking, reporter_, chosen) {
  if (simulated_) return;
  constexpr std::uint32_t day = 86'400'000;
  if (const nanoseconds period = environment_number("WEFT_SCHEDTRACE", day).value_or(0))
    reporter_.every(period * millisecond, [this] { print_state(); });
  if (const std::string path = environment_text("WEFT_TRACE"); !path.empty())
    tracer_.emplace(home, path);
  if (chosen.dump_on_sigquit)
    reporter_.on_sigquit([this] { print_report("weft: SIGQUIT: " + dump_tasks(pool_).text); });
  reporter_.start();
}

WEFT_INLINE void monitor::picked(worker& self, const task_block* next) noexcept {
  samplers_[self.index].picked(self, next);
  if (next != nullptr) deadlocks_.picked(self);
  if (tracer_) tracer_->picked(self, next);
}

WEFT_INLINE void monitor::waking(worker& self, const task_block& task) noexcept {
  tracer_->waking(self, task);
}

WEFT_INLINE void monitor::tick(nanoseconds time) noexcept {
  if (simulated_) return;
  try {
    stalls_.tick(time);
    deadlocks_.tick(time);
  } catch (const std::exception&) {
    // With no memory or no thread to be had, the watcher's own work matters more than a report.
  }
}

WEFT_INLINE nanoseconds monitor::all_asleep() noexcept {
  return simulated_ ? never : deadlocks_.all_asleep();
}

WEFT_COLD WEFT_INLINE void monitor::stop() noexcept {
  reporter_.stop();
  if (tracer_) run_report([this] { tracer_->write(); });
}

WEFT_COLD WEFT_INLINE void monitor::print_state() {
  const executor_stats& before = printed_;
  executor_stats state = stats();
  const nanoseconds time = now();
  std::size_t idle = 0;
  std::string queues;
  std::string loads;
  for (const worker_stats& each : state.workers) {
    nanoseconds busy = each.busy_time.count();
    if (!before.workers.empty()) busy -= before.workers[each.index].busy_time.count();
    const char* space = each.index == 0 ? "" : " ";
    idle += each.idle ? 1 : 0;
    queues += format("{}{}", {space, each.queue_depth});
    loads +=
        format("{}{}%", {space, std::min<nanoseconds>(100, 100 * busy / (time - printed_at_ + 1))});
  }
  print_report(format(
      "weft: sched {} ms: workers={} idle={} tasks={} io={} blocking={} queues=[{}] busy=[{}] "
      "spawned=+{} yields=+{} forced=+{} steals=+{} rescues=+{} sleeps=+{}\n",
      {(time - started_at_) / millisecond, state.workers.size(), idle, state.tasks_alive,
       state.io_submitted - state.io_completed, state.blocking_calls, queues, loads,
       state.tasks_spawned - before.tasks_spawned, state.yields - before.yields,
       state.forced_yields - before.forced_yields, state.steals - before.steals,
       state.rescues - before.rescues, state.sleeps - before.sleeps}));
  printed_ = std::move(state);
  printed_at_ = time;
}

WEFT_COLD WEFT_INLINE std::unique_ptr<observer> make_observer(pool& home,
                                                              const blocking_pool& blocking,
                                                              const options& chosen) {
  return std::unique_ptr<observer>(new monitor(home, blocking, chosen));
}

}  // namespace weft::detail
