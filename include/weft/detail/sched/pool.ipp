#pragma once

#include <pthread.h>
#include <sys/prctl.h>

#include <vector>
#include <weft/detail/base/format.hpp>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/sched/idle.hpp>
#include <weft/detail/sched/loop.hpp>
#include <weft/detail/sched/pinning.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/thread_wait.hpp>
#include <weft/detail/sched/wake.hpp>

namespace weft::detail {

WEFT_COLD WEFT_INLINE pool::pool(pool_settings chosen,
                                 std::vector<std::unique_ptr<reactor>> reactors,
                                 error_sink::reference sink, void* owner)
    : settings(std::move(chosen)),
      errors(std::move(sink)),
      facade(owner),
      generation(fork_generation()) {
  groups.add(*this, "default", 1, {});
  for (unsigned index = 0; index < reactors.size(); ++index) {
    const std::uint64_t seed = (settings.seed + index + 1) * 0x9e3779b97f4a7c15;
    workers.push_back(std::make_unique<worker>(*this, index,
                                               lock_registry::take(settings.heavy_barriers),
                                               std::move(reactors[index]), depot, seed));
    workers.back()->neighbours = nearest_first(settings.places, index);
  }
}

WEFT_INLINE void run_worker(worker& self) noexcept {
  ::pthread_setname_np(::pthread_self(), format("weft-{}", {self.index}).c_str());
  pin(self, nullptr);
  ::prctl(PR_SET_TIMERSLACK, 1000UL);  // The default would add 50 us to each sleep on epoll.
  set_current_worker(&self);
  self.home.watch.worker_wakes(now());
  end_idle(self);
  do {
    run_ready_tasks(self);
  } while (idle(self));
  begin_idle(self);
  set_current_worker(nullptr);
}

WEFT_COLD WEFT_INLINE void pool::start_threads() {
  watch.start_thread();
  threads = std::vector<std::thread>(workers.size());
  for (const auto& each : workers)
    threads[each->index] = std::thread(thread_body([&self = *each] { run_worker(self); }));
}

WEFT_COLD WEFT_INLINE pool::~pool() {
  for (const root_kind kind : shutdown_order) {
    // All are cancelled before any is waited for: a task's clean-up may depend on another's.
    std::vector<thread_wait> endings(workers.size() + 1);
    std::size_t pending = 0;
    for_each_root(kind, [&](family& roots) {
      if (roots.close(endings[pending])) ++pending;
    });
    for (std::size_t index = 0; index < pending; ++index) endings[index].block();
  }

  stopping.store(true, std::memory_order_release);
  for (const auto& each : workers) alert(*each);
  for (std::thread& thread : threads)
    if (thread.joinable()) thread.join();
  watch.stop_thread();
  if (observed_by) observed_by->stop();
  for (backoff wait; visitors.load(std::memory_order_acquire) != 0;) wait.pause();
}

WEFT_INLINE worker& pool::pin_to(std::size_t index, std::uint8_t group) const {
  if (index >= workers.size())
    throw std::invalid_argument(
        format("weft: there is no worker {}; the executor has {}", {index, workers.size()}));
  if (!groups[group].allows(*workers[index]))
    throw std::invalid_argument(
        format("weft: group \"{}\" may not run on worker {}", {groups[group].name, index}));
  return *workers[index];
}

WEFT_INLINE worker& pool::place(std::uint8_t group) noexcept {
  // Always the first idle one, so that a light load keeps one worker warm and the rest asleep.
  const group_record& record = groups[group];
  for (const auto& each : workers)
    if (each->idle && record.allows(*each)) return *each;

  worker* allowed = nullptr;
  const std::size_t start = next_placement.fetch_add(1, std::memory_order_relaxed);
  for (std::size_t offset = 0; offset < workers.size(); ++offset) {
    worker& candidate = *workers[(start + offset) % workers.size()];
    if (!record.allows(candidate)) continue;
    allowed = &candidate;
    if ((candidate.lock.peek() & worker_lock::tick) == 0) break;  // Otherwise it may be stuck.
  }
  return *allowed;
}

}  // namespace weft::detail
