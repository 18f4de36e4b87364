#pragma once

// Visits every task of a running pool, holding no lock for more than a short batch.
//
// A family's lock keeps its members' blocks alive, and a worker's lock keeps its tasks, other than
// the current one, from running. Between two batches the walk keeps its place with a bookmark, a
// block that stands among the members. As it counts as one, the family's guardian cannot resume,
// which keeps alive the frame that the family lives in, and every frame above it. A bookmark moves
// from the newest member to the oldest, so the walk ends however fast tasks are spawned, and
// families take turns, so none is held up for long and depth costs no stack.
//
// The first bookmark is placed under the guardian's worker lock, against the lock order. So the
// family's lock is only tried, and there is one walk at a time in the process.
//
// Rejected: a list of all tasks, which costs every task two words and every spawn four stores; and
// stopping all workers, which pauses a large server for as long as the walk takes.

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <vector>
#include <weft/detail/base/callback.hpp>
#include <weft/detail/sched/scheduler.hpp>

namespace weft::detail {

inline constexpr std::size_t no_tag = ~std::size_t{0};

inline bool is_same_line(const std::source_location& one,
                         const std::source_location& other) noexcept {
  return one.line() == other.line() && one.function_name() == other.function_name();
}

/// A task that is held still. It is valid only during the call that gets it.
struct task_view {
  enum class status : std::uint8_t { waiting, ready, unstarted, running };

  /// Gives the task's awaits, innermost first; false if there are too many to give all.
  bool read_awaits(std::vector<std::source_location>& places) const;

  /// What it waits for, if it is `waiting`, and otherwise null.
  wait* awaited() const noexcept { return state == status::waiting ? task.waiting : nullptr; }

  const task_block& task;
  status state;
  bool has_frames;  // Whether they may be read.
  bool inherits_name;
  std::size_t parent_tag;
};

/// Gives the `parent_tag` of the task's children. It runs under locks, and must take none.
using task_visitor = callback<std::size_t(const task_view&)>;

/// Calls `visitor` once for each task that lives throughout, parents first. The exception is the
/// children of a task that is, at that instant, starting or cancelling them. Any thread that holds
/// no lock.
void walk_tasks(pool& home, const task_visitor& visitor);

}  // namespace weft::detail
