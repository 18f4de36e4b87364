#pragma once

// Moving tasks between workers.
//
// Work moves when it has waited, not when it becomes ready, and a local wake tells no other thread.
// An idle worker steals what it sees in a queue twice running. A busy worker whose backlog lasts
// invites a sleeper to do so. The watcher covers a worker that gets to neither.
//
// Tasks that hand something over every few hundred nanoseconds run faster on one core than on two.
// A worker full of them is `chatty`, and its line is not stolen. As they may be several independent
// sets, it now and then gives half away on trial. Two workers are `entangled` if they are chatty,
// or nearly so (`talkative`) while their tasks keep waking each other, which a stream does not.
// Then a woken task follows its waker, which gathers partners on one core again. If they prove slow
// enough there to be stolen, the thief holds on to them, for longer each time.
//
// A task that ends or parks at once costs several times more to move than to run. A worker that has
// been given many such `trifles` abstains from stealing for a while, so that they take a small part
// of the time. It still takes what is rescued from a stuck worker.

#include <cstddef>
#include <cstdint>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

enum class share : std::uint8_t { half, all };

/// Under `victim`'s lock: takes tasks that are not pinned from one group.
void take_from_group(worker& victim, std::size_t group, share amount, task_batch& taken) noexcept;

/// Under `victim`'s lock: the same from each group that may run on `receiver`.
void take_for(worker& victim, const worker& receiver, share amount, task_batch& taken) noexcept;

/// Under `giver`'s lock: sends tasks that were taken from it to `receiver`'s inbox.
void hand_over(worker& giver, task_batch& tasks, worker& receiver) noexcept;

/// Whether `host` seems to have ready tasks that could move. Any thread.
bool has_spare_work(const worker& host) noexcept;

/// One idle spell's search for a victim.
class thief {
 public:
  explicit thief(worker& self) noexcept : self_(self) {}

  /// The owner, outside. Looks at a few workers; true if it stole. Calls should be `steal_delay`
  /// apart.
  bool look(nanoseconds time) noexcept;

  /// Whether the last look saw work that the next may steal.
  bool has_prospect() const noexcept { return prospect_ != nullptr; }

 private:
  bool steal_from(worker& victim) noexcept;

  worker& self_;
  worker* prospect_ = nullptr;
  std::uint32_t prospect_fork_ = 0;
  std::size_t cursor_ = 0;
};

/// The owner, inside, at each service: judges chattiness and finds takers for a backlog.
void share_work(worker& self, nanoseconds time, nanoseconds busy) noexcept;

/// Under `host`'s lock: sends a task that another worker has just woken to that worker,
/// if it belongs there.
bool follow_waker(worker& host, const wait& waiter, nanoseconds time) noexcept;

/// The owner, as it runs out of tasks: judges those that it was given since it last did.
void judge_spell(worker& self) noexcept;

/// The owner, after a long sleep: what it knew of its tasks no longer holds.
void forget_habits(worker& self) noexcept;

}  // namespace weft::detail
