#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>
#include <weft/detail/base/published.hpp>
#include <weft/detail/base/random.hpp>
#include <weft/detail/base/timer_wheel.hpp>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/reactor/reactor.hpp>
#include <weft/detail/sched/budget.hpp>
#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/frame_cache.hpp>
#include <weft/detail/sched/inbox.hpp>
#include <weft/detail/sched/lock_registry.hpp>
#include <weft/detail/sched/run_queue.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

struct diversion;
struct pool;

inline constexpr std::size_t max_groups = 256;
inline constexpr std::uint16_t no_group = max_groups;  // What a diverted worker runs.

/// What a task asks of the loop when it returns there. A word is quicker to store than a byte.
enum class step : std::uint32_t {  // NOLINT(performance-enum-size)
  yield,
  yield_after_service,
  proceed,  // Go on at once, in another frame of the same task.
  park,
  park_timed,  // The wait may have an alarm.
  park_firmly,
  finish,
  settled,   // It has seen to its own end.
  finished,  // The same, and it has stayed inside the lock.
};

using counter = published<std::uint64_t>;

/// Each is written either by the worker's thread or under its lock.
struct worker_counters {
  std::uint64_t all_spawned() const noexcept { return spawned + called; }
  std::uint64_t all_finished() const noexcept { return finished + quiet_ends; }
  /// The turns that were no yield, which is cheaper than to count yields.
  std::uint64_t all_other_turns() const noexcept { return other_turns + called + quiet_ends; }

  // The two commonest events count for several things each, to save stores.
  counter called;      // Children that their parent started: see descent.hpp.
  counter quiet_ends;  // See `family::leave_quietly`.
  counter spawned;
  counter finished;
  counter other_turns;
  counter forced_yields;
  counter steal_attempts;
  counter steals;
  counter seizures;
  counter rescues;
  counter sleeps;
  counter timers_fired;
  counter busy_time;
};

/// A worker's state, grouped by who may touch it.
struct worker : immovable {
  WEFT_COLD worker(pool& home_pool, unsigned number, lock_registry::lease leased,
                   std::unique_ptr<reactor> backend, frame_depot& depot,
                   std::uint64_t seed) noexcept
      : lock(*leased),
        lock_id(leased->id()),
        random(seed),
        frames(depot),
        home(home_pool),
        index(number),
        io(std::move(backend)),
        lease(std::move(leased)) {
    lock.raise(worker_lock::unsliced);
  }

  /// Spends from the running task's budget. True if the task must now yield. `own` is `lock`, which
  /// the caller may still have in a register.
  WEFT_HOT bool spend(const worker_lock& own, bool is_talk = false) noexcept {
    if (budget.spend(is_talk) && (own.peek() & worker_lock::tick) == 0) [[likely]]
      return false;
    count_forced_yield();
    return true;
  }

  [[gnu::noinline]] void count_forced_yield() noexcept {
    counters.forced_yields += budget.left() >= 0 ? 1 : 0;  // To empty it is to ask for a yield.
    serve_at_turn -= std::min<std::uint64_t>(serve_at_turn, tuning::turns_per_budget);
  }

  // The worker's own thread.
  worker_lock& lock;
  const std::uint16_t lock_id;
  bool traced = false;  // Whether the pool's observer wants to see wakes.
  step next_step = step::yield;
  await_budget budget;
  task_block* successor = nullptr;  // To run next: new children, or a parent that they woke.
  std::uintptr_t stack_limit = 0;

  // Under the lock. Others may read what is published.
  published<task_block*> current;
  published<std::uint64_t> turns;
  published<std::uint64_t> serve_at_turn;  // Only a hint, so `spend` lowers it without the lock.
  published<std::uint16_t> group;          // Whose tasks `queue` holds.
  alignas(cache_line) run_queue queue;
  timer* reprieved = nullptr;        // Due, but out of the wheel until its work has had one try.
  published<std::uint32_t> reaped;   // Recent completions: it halves at each poll that finds any.
  published<std::uint16_t> linger;   // Nanoseconds for which its next search ignores mail.
  published<std::uint32_t> shelved;  // How many queues on the shelf hold tasks.
  diversion* diverted = nullptr;     // The innermost. Only the owner changes it.

  // The worker's own thread again, but not on every turn.
  alignas(cache_line) worker_counters counters;
  random_source random;
  std::uint64_t slice_turn = 0;  // The turn that has been running since `slice_start`.
  nanoseconds slice_start = 0;
  nanoseconds talk_time = 0;         // Busy time since chattiness was last judged.
  std::uint32_t talk_wakes = 0;      // Sleeps that mail has ended since then.
  std::uint32_t wakes_sent = 0;      // To other workers, since then.
  std::uint32_t wakes_received = 0;  // The same, but under the lock.
  published<worker*> last_waker;     // Under the lock too.
  std::uint64_t loud_ends = 0;       // Of spawned tasks: all but the `quiet_ends`.
  std::uint64_t ends_heard = 0;      // The talk that both kinds have made so far.
  nanoseconds spell_start = 0;       // When it last left idleness,
  std::uint64_t spell_turn = 0;      // and at which turn.
  std::uint64_t spell_received = 0;  // How many of `received` are not to be judged any more.
  nanoseconds backlog_since = never;
  std::uint32_t backlog_fork = 0;
  nanoseconds trial_at = never;
  nanoseconds hold_interval = tuning::first_trial / 4;
  nanoseconds last_sleep = never;        // Its length.
  std::uint64_t fired_before_sleep = 0;  // `timers_fired` when it began.
  bool woken_by_mail = false;
  bool answers = false;                  // Much of its talk wakes tasks on other workers.
  bool escorting = false;                // Its latest sleep ended for that: see idle.hpp.
  const worker* borrows_from = nullptr;  // A CPU: see pinning.hpp.
  usage_meter meter;
  std::bitset<max_groups> resident;  // The groups that had tasks here at the last choice.
  frame_cache frames;
  family roots;
  family steps;  // Of generators. See `root_kind`.

  // Constant.
  alignas(cache_line) pool& home;
  const unsigned index;
  const std::unique_ptr<reactor> io;
  std::vector<unsigned> neighbours;  // Nearest first.
  lock_registry::lease lease;

  // Written now and then, for other threads to read.
  alignas(cache_line) published<bool> idle{true};
  published<bool> chatty;
  published<bool> talkative;
  published<bool> entangled;  // Its tasks would do better on one worker with their partners.
  published<nanoseconds> holds_until;     // Until then, no task here follows its waker.
  published<nanoseconds> abstains_until;  // Until then, it steals nothing.
  published<nanoseconds> served_at;
  published<std::uint32_t> old_line;  // About how many in its line were there by then.
  published<nanoseconds> dry_at;      // When it last ran out of ready tasks.
  published<nanoseconds> next_deadline{never};

  // Written by other threads.
  alignas(cache_line) mailbox<task_block> arrivals;
  mailbox<wait> wakes;
  std::atomic<worker*> invited_by{nullptr};
  std::atomic<nanoseconds> gathers_until{0};
  published<nanoseconds> escorts_at{never};  // A hint, which the worker itself clears.
  published<const worker*> escorts_for;      // Another: the worker that called it.
  published<const worker*> relieves;         // Whose I/O the watcher last meant it to take,
  published<nanoseconds> relieves_since;     // and that worker's `served_at` at the time.
  nanoseconds evicted_at = never;  // The watcher's: `served_at` when it last moved I/O from here.
  std::atomic<std::uint64_t> received{0};  // Tasks that came by stealing, rescue or balancing.

  // Under the lock, and large. The shelf has the queues of the other groups.
  alignas(cache_line) timer_wheel timers;
  alignas(cache_line) std::array<run_queue, max_groups> shelf;
};

extern "C" {
WEFT_PROCESS_WIDE
[[gnu::used,
  gnu::tls_model("initial-exec")]] inline thread_local constinit worker* weft_current_worker =
    nullptr;
}

/// The calling thread's worker, or null. A coroutine may change thread between two calls, so the
/// compiler must not see that this is a thread-local, whose address it would keep.
#if defined(__x86_64__) && defined(__LP64__)
WEFT_HOT worker* current_worker() noexcept {
  worker* self;
#if defined(__PIE__) || !defined(__PIC__)  // In an executable the offset is a constant.
  asm volatile(
      "{movq %%fs:weft_current_worker@tpoff, %0|mov %0, QWORD PTR fs:weft_current_worker@tpoff}"
      : "=r"(self));
#else
  asm volatile(
      "{movq weft_current_worker@gottpoff(%%rip), %0|"
      "mov %0, QWORD PTR weft_current_worker@gottpoff[rip]}\n\t"
      "{movq %%fs:(%0), %0|mov %0, QWORD PTR fs:[%0]}"
      : "=r"(self));
#endif
  return self;
}
#else
[[gnu::noinline]] inline worker* current_worker() noexcept {
  asm volatile("");
  return weft_current_worker;
}
#endif

/// The same for a caller that is part of `task`. In an executable that takes one load and not two.
/// A shared object may have a thread-local of its own, if it was opened at run time.
WEFT_HOT worker& worker_running([[maybe_unused]] const task_block& task) noexcept {
#if defined(__x86_64__) && defined(__LP64__) && (defined(__PIE__) || !defined(__PIC__))
  return *current_worker();
#else
  return task.host();
#endif
}

[[gnu::noinline]] inline void set_current_worker(worker* self) noexcept {
  asm volatile("" ::: "memory");
  weft_current_worker = self;
}

/// The running task, or null on a plain thread.
WEFT_HOT task_block* current_task() noexcept {
  worker* self = current_worker();
  return self != nullptr ? self->current.get() : nullptr;
}

/// Roughly the stack pointer, to compare with `worker::stack_limit`.
WEFT_HOT std::uintptr_t stack_position() noexcept {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

WEFT_HOT worker_lock* lock_of(worker* self) noexcept {
  return self != nullptr ? &self->lock : nullptr;
}

/// A base for what is allocated from the frame cache.
struct cache_allocated {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is its partner.
  WEFT_HOT static void* operator new(std::size_t size) {
    return frame_cache::allocate(cache(), size);
  }
  WEFT_HOT static void operator delete(void* memory, std::size_t size) noexcept {
    frame_cache::deallocate(cache(), memory, size);
  }

 private:
  WEFT_HOT static frame_cache* cache() noexcept {
    worker* self = current_worker();
    return self != nullptr ? &self->frames : nullptr;
  }
};

}  // namespace weft::detail
