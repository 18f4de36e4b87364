#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <weft/core/operation.hpp>
#include <weft/core/work.hpp>

namespace weft::detail {

struct no_end_hook {
  WEFT_HOT void operator()(worker& /*self*/, task_block& /*ended*/) const noexcept {}
};

/// A task whose block lives in its parent's frame. `on_end` is the first step of `finish`.
template <class Bound, class Hook = no_end_hook>
class child final : public task_block {
 public:
  using value_type = result_of<Bound>;

  WEFT_HOT explicit child(Bound&& work) { work_.emplace(std::move(work)); }
  /// Only before it starts.
  WEFT_HOT child(child&& other) noexcept(std::is_nothrow_move_constructible_v<Bound>)
      : work_(std::move(other.work_)) {}

  void start() noexcept override { start_work(*this, *work_, result_); }

  /// Starts the child from its parent's frame. True if it ended without suspending or failing.
  WEFT_HOT bool call(worker& self) noexcept {
    start_work(*this, *work_, result_);
    if (self.current != this) [[unlikely]]
      return false;
    if (self.next_step != step::finish || end != ending::normal) [[unlikely]] {
      resume = resumption::frame;
      return false;
    }
    if constexpr (!spent_by_call<Bound>) work_.reset();
    return true;
  }

  void finish(worker& self) noexcept override {
    on_end(self, *this);
    work_.reset();
    if (end == ending::failed) error.~exception_ptr();  // The family has it.
    parent->leave(self, *this);
  }

  WEFT_HOT value_type take() { return result_.take(); }

  [[no_unique_address]] Hook on_end;

 private:
  slot<Bound> work_;
  [[no_unique_address]] result_slot<value_type> result_;
};

/// An operation that runs child tasks, and is over when all have ended. The parent stays parked
/// meanwhile; cancelling it cancels them.
class nursery : public operation {
 public:
  static constexpr bool has_children = true;

  /// Before the start: gives the children another context than the parent's.
  void bequeath(const context* inherited) noexcept { bequest_ = inherited; }

  bool withdraw(worker& self) noexcept override {
    children_->cancel(&self);
    return false;
  }

  std::string describe() const override { return "its child tasks"; }
  family* children() noexcept final { return &*children_; }

  /// An error beats a cancel, and so do children that all finished.
  WEFT_HOT std::int16_t outcome() noexcept {
    return children_->cut_short() && !children_->error() ? aborted : 0;
  }

 protected:
  nursery() = default;
  nursery(nursery&&) = default;
  ~nursery() = default;

  /// The first step of `start`. Nothing may throw after it.
  WEFT_HOT void open(worker& self, std::size_t count = 1) noexcept {
    children_.emplace(self.lock_id, *this);
    if (count > 0) self.counters.spawned += count;
  }

  WEFT_HOT const context* children_context() const noexcept {
    return bequest_ != nullptr ? bequest_ : task->inherited;
  }

  /// Makes the blocks children, which inherit from the parent and belong to this worker.
  template <class... Block>
  WEFT_HOT void adopt(worker& self, Block&... blocks) noexcept {
    children_->found_with(blocks...);
    const task_block& parent = *task;
    const context* inherited = children_context();
    const std::source_location location = parent.location;
    ((blocks.owner = &self, blocks.location = location, blocks.inherited = inherited), ...);
    if (!parent.mobile || parent.group != 0) [[unlikely]]
      ((blocks.mobile = parent.mobile, blocks.group = parent.group), ...);
  }

  /// Has the loop queue an adopted child once the parent is parked. The first one runs at once.
  WEFT_HOT static void run_next(worker& self, task_block& block) noexcept {
    block.next = std::exchange(self.successor, &block);
  }

  WEFT_HOT void fork(worker& self, task_block& block) noexcept {
    adopt(self, block);
    run_next(self, block);
  }

  /// In place of `run_next`, for an only child that is to run on another worker or in another
  /// group.
  void send_to(worker& self, task_block& block, worker& target) noexcept {
    if (&target != &self) children_->lock().drop_bias(self.lock);  // Nobody else has it yet.
    block.owner.store(&target, std::memory_order_relaxed);
    post_task(&self, block);
  }

  /// The first step of `value`.
  WEFT_HOT void rethrow() {
    if (children_->error()) [[unlikely]]
      std::rethrow_exception(children_->error());
  }

  slot<family> children_;

 private:
  const context* bequest_ = nullptr;
};

/// Runs one piece of work as a child, so that it can be cancelled apart from the parent.
template <class Bound>
class nested : public nursery {
 public:
  WEFT_HOT explicit nested(Bound&& work) : child_(std::move(work)) {}

  WEFT_HOT bool start(worker& self) noexcept {
    open(self);
    fork(self, child_);
    return false;
  }

  /// In place of `start`, as `all_of::call_children`, for a wrapper that has an `alarm`.
  WEFT_HOT bool call_child(worker& self, timer& alarm) noexcept {
    task_block& parent = *task;
    open(self, 0);
    adopt(self, child_);
    if (descend(self, parent, &alarm, child_)) [[likely]]
      return child_.call(self) && pass_on<true>(self, *children_, parent, &alarm);
    run_next(self, child_);
    ++self.counters.spawned;
    self.next_step = step::park_timed;
    return false;
  }

  WEFT_HOT result_of<Bound> value() {
    rethrow();
    return child_.take();
  }

 protected:
  child<Bound> child_;
};

/// Whether an operation only runs its work. One that derives from `nested` has a start of its own.
template <class Operation>
inline constexpr bool is_plain_work = false;
template <class Bound>
inline constexpr bool is_plain_work<nested<Bound>> = true;

/// Any work as an operation.
template <class Work, class... Args>
WEFT_HOT auto to_operation(Work&& work, Args&&... args) {
  if constexpr (sizeof...(Args) == 0 && (is_operation<Work> || makes_operation<Work>)) {
    return take_over(std::forward<Work>(work));
  } else {
    return nested(bind_awaited(std::forward<Work>(work), std::forward<Args>(args)...));
  }
}

}  // namespace weft::detail
