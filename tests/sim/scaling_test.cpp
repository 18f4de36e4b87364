// What the scheduler's own policy costs per task on more workers than any test machine has.

#include <fmt/format.h>

#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;

namespace {

constexpr int leaves = 1024;

task<> compute() {
  for (int turn = 0; turn < 24; ++turn) co_await yield();
}

task<> burst() {
  co_await with_scope([](scope& tasks) -> task<> {
    for (int count = 0; count < leaves; ++count) tasks.spawn(compute);
    co_return;
  });
}

task<> recursion(int size) {
  if (size == 1) co_return co_await compute();
  co_await yield();
  co_await when_all(recursion(size / 2), recursion(size / 2));
}

/// Too little work for the workers, so most of them should stay asleep.
task<> trickle() {
  for (int count = 0; count < leaves / 16; ++count) {
    co_await when_all(compute, compute, compute, compute);
    co_await sleep(1ms);
  }
}

struct per_task {
  double steal_attempts;
  double seizures;
  double wakeups;
  std::size_t workers_used;
};

per_task measure(std::string_view name, unsigned workers) {
  const sim_options chosen{
      .seed = 1, .workers = workers, .turn_time = 50us, .shuffle = false, .unfenced_locks = true};
  const executor_stats stats = simulate(chosen, [&]() -> task<executor_stats> {
    task<> work = name == "burst" ? burst() : name == "trickle" ? trickle() : recursion(leaves);
    co_await work;
    co_await sleep(1s);  // Every wake-up has then ended in a sleep.
    co_return this_executor().stats();
  });
  const auto tasks = static_cast<double>(stats.tasks_spawned);
  const auto share = [&](std::uint64_t count) { return static_cast<double>(count) / tasks; };
  const auto used = std::ranges::count_if(stats.workers,
                                          [](const worker_stats& each) { return each.yields > 0; });
  return {share(stats.steal_attempts), share(stats.seizures), share(stats.sleeps - workers),
          static_cast<std::size_t>(used)};
}

}  // namespace

TEST_CASE("steal attempts, seizures and wake-ups per task grow no faster than the worker count") {
  const std::string name = GENERATE("burst", "recursion", "trickle");
  CAPTURE(name);
  constexpr double noise = 0.01;
  // Without heavy barriers the locks stay fenced, and 16 workers then need unusually few wake-ups.
  const unsigned least = detail::enable_heavy_barrier() ? 16 : 64;
  per_task fewer = measure(name, least);
  for (unsigned workers = 4 * least; workers <= 256; workers *= 4) {
    CAPTURE(workers);
    const per_task more = measure(name, workers);
    CHECK(more.steal_attempts <= 4 * fewer.steal_attempts + noise);
    CHECK(more.seizures <= 4 * fewer.seizures + noise);
    CHECK(more.wakeups <= (name == "trickle" ? 1 : 4) * fewer.wakeups + noise);
    // Low counts are no merit if the work did not spread.
    CHECK((name == "trickle" ? more.workers_used <= 16 : more.workers_used >= workers / 2));
    fewer = more;
  }
}

TEST_CASE("a relay between two tasks gathers on one worker, and wakes no other for a hand-off") {
  constexpr std::uint64_t hand_offs = 50'000;
  // On real threads this would hold only where the machine and the build are fast enough.
  const sim_options chosen{.seed = 1, .workers = 4, .turn_time = 100ns, .shuffle = false};
  std::uint64_t crossings = 0;
  const executor_stats stats = simulate(chosen, [&]() -> task<executor_stats> {
    const channel<unsigned> line;
    const auto take = [&]() -> task<> {
      while (const auto from = co_await line.recv()) crossings += *from != this_worker() ? 1 : 0;
    };
    const auto start_taker = [&]() -> task<join_handle<>> { co_return spawn(take); };
    auto taker = co_await run_on(3, start_taker);
    for (std::uint64_t round = 0; round < hand_offs; ++round) co_await line.send(this_worker());
    line.close();
    co_await taker;
    co_return this_executor().stats();
  });
  CHECK(crossings > 0);
  CHECK(crossings < hand_offs / 20);
  CHECK(stats.sleeps < hand_offs / 20);
}

TEST_CASE("print the scaling table", "[.]") {
  for (const char* name : {"burst", "recursion", "trickle"}) {
    for (const unsigned workers : {16U, 64U, 256U}) {
      const per_task counts = measure(name, workers);
      fmt::print("| {} | {} | {} | {:.3f} | {:.3f} | {:.3f} |\n", name, workers,
                 counts.workers_used, counts.steal_attempts, counts.seizures, counts.wakeups);
    }
  }
}
