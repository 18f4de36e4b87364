#pragma once

// The scheduler's constants, each with its reason.

#include <cstddef>
#include <cstdint>
#include <weft/detail/base/time.hpp>

namespace weft::detail::tuning {

/// Awaits that may complete at once before a task must yield: under a microsecond of hand-offs.
inline constexpr int budget = 128;
/// Turns between two services of timers and I/O. It makes the clock read cost 0.1 ns a turn.
inline constexpr int turns_per_service = 512;
/// The turns that a spent budget counts for, as it stands for many operations.
inline constexpr int turns_per_budget = 16;
/// Turns more that a parent may take by calling its children: each return to the loop unwinds it.
inline constexpr int turns_in_descent = 4096;
/// Stack that nested awaits may use before the chain goes on from the worker loop.
inline constexpr std::size_t nested_stack = std::size_t{32} * 1024;

/// Fenced entries after a claim that the owner answered: enough for a burst of claims.
inline constexpr int fenced_after_answer = 16;
/// The same after a seizure: these fences cost about what one more heavy barrier would.
inline constexpr int fenced_after_seizure = 2048;
/// Uses in a row that bias a lock. Each revocation doubles it, at most this many times.
inline constexpr unsigned bias_streak = 64;
inline constexpr std::uint8_t bias_doublings = 7;

/// With this many recent completions, sends go through the ring together instead of one by one.
inline constexpr std::uint32_t send_batch = 8;

/// The frame cache's cap for each size: room for bursts of some thousand tasks.
inline constexpr std::size_t cached_bytes_per_size = std::size_t{512} * 1024;
/// The usual cap of a pool's depot. So that a size in disuse cannot fill it, each has at most half
/// of it, and at most this many pieces.
inline constexpr std::size_t depot_bytes = std::size_t{4} * 1024 * 1024;
inline constexpr std::size_t depot_pieces = 8192;
/// Its caps while bursts follow each other. More pieces would fit no CPU cache, and `malloc` then
/// does better, as it puts them in order.
inline constexpr std::size_t burst_bytes = std::size_t{256} * 1024 * 1024;
inline constexpr std::size_t burst_pieces = 131072;
/// Room that no burst has needed for once or twice this long is taken back.
inline constexpr nanoseconds burst_memory = 500 * millisecond;
/// About the most that is freed at once, so that a tick or a wake-up does not wait long for it.
inline constexpr std::size_t shed_bytes = std::size_t{256} * 1024;
/// How many pieces go in or out for one use of its lock.
inline constexpr std::size_t depot_batch = 64;

/// How long an idle worker searches: a little more than it would cost to wake it.
inline constexpr nanoseconds search_time = 50 * microsecond;
/// After this many messages at once, more are likely on their way. The worker then lingers before
/// it looks again, as each look takes cache lines from the sender.
inline constexpr unsigned flood = 2;
inline constexpr nanoseconds linger_time = 4 * microsecond;
/// The same for a task that waits on a stream between two cores: until the other end may have got
/// through half of the buffer, at the pace of a chatty worker or of another, and at most this long.
inline constexpr nanoseconds stream_linger_time = 8 * microsecond;
inline constexpr nanoseconds quick_item = 50;
inline constexpr nanoseconds slow_item = microsecond;
/// The times in a row that a receiver lingers and finds no backlog, before it gives that up.
inline constexpr std::uint8_t hopeful_dry_spells = 3;
/// Work must have waited this long to be stolen. Each look also costs the victim a cache miss.
inline constexpr nanoseconds steal_delay = 3 * microsecond;
/// The least victims per look. In a large pool there are more, so that one search sees every worker
/// twice: a thief that slept while there was work would only have to be woken again.
inline constexpr std::size_t victims_per_look = 4;
inline constexpr std::size_t looks_per_lap = search_time / steal_delay / 2;
/// The most tasks in one steal, which bounds the time for which the victim is held.
inline constexpr std::uint32_t steal_limit = 256;
/// A backlog must last this long before a sleeper is woken for it, as waking takes as long.
inline constexpr nanoseconds invite_delay = 30 * microsecond;

/// Tasks that came from another worker and ran for less time than this each, cache misses included,
/// would have done better there. It takes this many of them to tell.
inline constexpr nanoseconds trifle_time = 400;
inline constexpr std::uint32_t trifle_sample = 32;
/// The taker of trifles steals nothing for this many times as long as they took, up to a limit.
inline constexpr int trifle_abstinence = 32;
inline constexpr nanoseconds longest_abstinence = 2 * millisecond;

/// Tasks that hand something over more often than this lose by being on two cores.
inline constexpr nanoseconds chatty_interval = 400;
/// The ends of spawned tasks that count as one hand-off. Such a task crosses only once, in a batch.
inline constexpr std::uint64_t ends_per_talk = 2;
/// On two cores such tasks can look this slow, as each hand-off then costs several cache misses.
inline constexpr nanoseconds talkative_interval = 1500;
/// They are that slow because of each other only if one in this many is a wake across workers.
inline constexpr std::uint32_t talk_per_crossing = 4;
/// Only a trial tells whether tasks are better apart or together. Trials grow rarer fourfold.
inline constexpr nanoseconds first_trial = millisecond;
inline constexpr nanoseconds last_trial = 64 * millisecond;
/// How long a worker that is sent a task draws that task's partners over.
inline constexpr nanoseconds gather_time = 100 * microsecond;

/// The watcher's first look after idleness, which bounds a rescue; it doubles up to the second.
inline constexpr nanoseconds first_tick = 50 * microsecond;
inline constexpr nanoseconds steady_tick = 500 * microsecond;
/// The tick for a lone worker that has no use for slices. On its CPU a tick costs it some 30 us.
inline constexpr nanoseconds relaxed_tick = 4 * millisecond;
/// A stall is timed from the first tick in it, so a lower threshold than this needs steady ticks.
inline constexpr nanoseconds relaxed_stall_threshold = 10 * relaxed_tick;
/// A worker that has not served its queues for this long loses their work to an idle one.
inline constexpr nanoseconds overdue = 40 * microsecond;
/// How often a stuck worker's I/O is looked at, and how soon after it has been interrupted.
inline constexpr nanoseconds stuck_io_tick = 200 * microsecond;
inline constexpr nanoseconds reap_delay = 20 * microsecond;
/// Up to this many requests move from a stuck worker to an idle one, which then sees them end at
/// once. Each costs about 2 us, so for more it is quicker to look every `stuck_io_tick`.
inline constexpr std::uint64_t eviction_limit = 16;
/// After a rescue, a second worker is called this many times in vain before it is left to sleep.
inline constexpr unsigned escorts = 4;
/// It is called ahead for a timer at most this far off. Later ones are mostly timeouts that never
/// fire.
inline constexpr nanoseconds escort_horizon = 100 * millisecond;
/// How long it waits for that timer's worker: one halted CPU can take far longer to wake than
/// another.
inline constexpr nanoseconds escort_patience = 200 * microsecond;
/// What it costs to run a task on another core. A burst of spawns or wakes may hold its worker for
/// that long for each, until it counts as a stall.
inline constexpr nanoseconds move_time = 250;
inline constexpr nanoseconds longest_burst = 100 * millisecond;
/// The most tasks that one rescue moves.
inline constexpr std::uint32_t rescue_limit = 8192;
/// After a shorter sleep the watcher's timer is left running, which saves two system calls.
inline constexpr nanoseconds long_sleep = 200 * microsecond;

/// If this many timers fire between two short sleeps, the next sleep lasts at least as long as the
/// slack that Linux gives to an ordinary thread's timers.
inline constexpr std::uint64_t timer_flood = 8;
inline constexpr nanoseconds flood_nap = 50 * microsecond;

/// CPU time by which a group that arrives on a worker may lead, and trail, those already there.
inline constexpr nanoseconds group_credit = 2 * millisecond;
inline constexpr nanoseconds group_debt = 20 * millisecond;
/// CPU time by which a group must be short before its tasks move to another busy worker.
inline constexpr nanoseconds group_imbalance = millisecond;

}  // namespace weft::detail::tuning
