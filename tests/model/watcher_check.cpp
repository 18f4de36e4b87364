#include "model/runtime.hpp"

namespace watcher_check {

using namespace model;
using weft::detail::never;

void the_timer_runs_exactly_while_a_worker_is_awake() {
  const runtime pool;
  weft::detail::watcher& watch = pool.home->watch;
  const bool one_stays_up = choose(2) == 0;
  const auto work = [&](bool stays_up) {
    watch.worker_wakes(++model::clock);
    watch.worker_sleeps(choose(2) == 0);
    if (stays_up) watch.worker_wakes(++model::clock);
  };
  std::int64_t expired = never;
  {
    const thread first(work, one_stays_up);
    const thread second(work, false);
    for (unsigned ticks = choose(4); ticks > 0; --ticks, yield())
      if (const std::int64_t due = pool.tick(); due != never) expired = due;
  }
  if (one_stays_up) {
    expect(watch.due() != never && watch.due() != expired);
  } else {
    pool.tick();  // The first may only note that a worker had stirred.
    pool.tick();
    expect(watch.due() == never);
    watch.worker_wakes(++model::clock);
    watch.worker_sleeps(true);  // For long, so no tick is needed.
    expect(watch.due() == never);
  }
}

weft::task<> signal(semaphore* ran) {
  ran->post();
  co_return;
}

weft::task<> block_worker_until_child_runs(semaphore* ran) {
  auto child = weft::spawn(signal, ran);
  ran->wait();
  co_await child;
}

void a_stuck_workers_task_runs_elsewhere() {
  semaphore ran;
  const runtime pool(false);
  pool.start_workers();
  auto hog = pool.spawn(block_worker_until_child_runs, &ran);
  for (; !hog.done(); yield()) pool.tick();
}

const check all[] = {
    {"watcher-timer", sampled, 20'000, the_timer_runs_exactly_while_a_worker_is_awake},
    {"watcher-rescue", sampled, 2'000, a_stuck_workers_task_runs_elsewhere},
};

}  // namespace watcher_check
