#pragma once

// Ending a task from a destructor, which cannot await: the worker loop runs inside the call, but
// only for that task, its descendants and the tasks that they join.
//
// Meanwhile the worker's running group is `no_group`. So its line goes to the shelf, where thieves
// and the watcher find it as on any stuck worker, and each task that becomes ready passes through
// `shelve`, which lets the wanted ones into the queue. A wanted task that is cancelled on another
// worker is fetched on the spot. Thus no line is searched unless a wanted task was ready already,
// or is slow to come. The search needs no help from the other worker, which may be draining too.
// One that is runs the wanted tasks that may not leave it.
//
// A worker that runs wanted tasks does not look stuck, so the drain also gives its shelf away.
//
// The wanted tasks may depend on some other, and nothing shows that. So after `patience` the drain
// warns, and runs whatever nobody has taken from the shelf; but not if its caller is a generator,
// which one of those might destroy, and could then not wait for.
//
// Rejected: running every task from the start, as a burst of drains would nest without bound, and
// pinned tasks would interleave between awaits; a stack or a thread for each drain, for the second
// reason; and sleeping in the reactor, where no rescuer could collect for the worker.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <weft/core/spawned.hpp>
#include <weft/detail/sched/diversion.hpp>

namespace weft::detail {

/// The owner, outside. Cancels `target`, a root task of any pool, and returns when it has ended, or
/// at once if the running task is `target` or descends from it.
void cancel_and_drain(worker& self, spawned& target) noexcept;

/// The functions are for the owner, outside, or for a driver that stands in for it.
class drain final : public diversion {
 public:
  drain(worker& self, spawned& target) noexcept;
  ~drain();

  /// Polls until the target has ended.
  void wait() noexcept;

  /// The steps of `wait`. This collects for other workers, and takes the wanted tasks that it sees.
  void look_around(bool in_queues) noexcept;
  /// Gives the task that had a turn, which may be gone, or null if none was ready.
  const task_block* run_one(nanoseconds time) noexcept;
  /// When `run_one` next has something to do of its own accord.
  nanoseconds due() const noexcept { return std::min(self_.next_deadline.get(), patient_until_); }
  bool is_over() const noexcept { return target_.done(); }
  /// Whether a driver is to keep the other workers' tasks off this stack, for the same reason.
  bool wants_solitude() const noexcept { return buries_generator_ && patient_until_ != never; }

  WEFT_INLINE bool wants(worker& host, const task_block& task) const noexcept override;
  WEFT_INLINE bool take_cancelled(worker& host, task_block& task) noexcept override;

 private:
  /// Longer than a cancel takes even on a loaded machine, as what follows breaks a promise.
  static constexpr nanoseconds patience = second;
  /// Drains on one stack beyond which no unwanted task is run.
  static constexpr unsigned deepest = 16;
  /// The first gap is more than waking another worker takes. Each search in vain doubles it.
  static constexpr nanoseconds first_gap = 200 * microsecond;
  static constexpr nanoseconds last_gap = 50 * millisecond;
  /// The longest chain of joins that is followed, which bounds the cost of each question.
  static constexpr unsigned most_joins = 64;

  bool leads_to_target(worker& host, const task_block& task, unsigned joins,
                       const task_block* locked) const noexcept;
  bool may_come(const worker& host, const task_block& task) const noexcept;
  bool is_to_fetch(const worker& host, const task_block& task) const noexcept;
  template <class Test>
  void search(worker& host, std::size_t id, std::uint32_t limit, Test wanted) noexcept;
  void fetch(worker& host, task_block& task) noexcept;
  void give_shelf_away(nanoseconds time) noexcept;
  void lose_patience() noexcept;
  void switch_to(diversion* next) noexcept;

  worker& self_;
  spawned& target_;
  const nanoseconds began_ = now();
  nanoseconds patient_until_ = began_ + patience;
  nanoseconds gave_at_ = began_;
  nanoseconds gap_ = first_gap;
  bool admits_all_ = false;
  bool buries_generator_ = false;

  // What the caller's turn had.
  task_block* const successor_ = std::exchange(self_.successor, nullptr);
  const step next_step_ = std::exchange(self_.next_step, step::yield);
  const int budget_ = self_.budget.left();
  const std::uintptr_t stack_limit_ = self_.stack_limit;
  /// The Itanium ABI's record of a thread's exceptions, which the drained tasks must not see.
  struct exception_state {
    void* caught;
    unsigned uncaught;
  } exceptions_{};
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/core/drain.ipp>
#endif
