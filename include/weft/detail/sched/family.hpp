#pragma once

#include <cstdint>
#include <exception>
#include <weft/detail/base/list.hpp>
#include <weft/detail/sched/adaptive_lock.hpp>
#include <weft/detail/sched/task_block.hpp>

namespace weft::detail {

/// The owner of some tasks. Every task is in one from before its start until after its end, so the
/// family's lock keeps its members' blocks alive. The executor has root families; each scope,
/// `when_all` and timeout has a supervised one, in which a failure cancels the other members.
class family : immovable {
 public:
  using member_list = list<task_block, &task_block::next_sibling, &task_block::previous_sibling>;

  /// A root family.
  family() noexcept : root_(true) {}
  /// A supervised family. `guardian` is woken when the last member has left.
  WEFT_HOT family(std::uint16_t bias, wait& guardian) noexcept
      : lock_(bias), guardian_(&guardian) {}

  bool supervised() const noexcept { return !root_; }

  /// Of a supervised family, in which it is constant.
  const wait* guardian() const noexcept { return guardian_; }

  /// Adds members under the lock, or while no other thread knows of the family.
  template <class... Block>
  WEFT_HOT void found_with(Block&... tasks) noexcept {
    ((tasks.parent = this, members_.push_back(tasks)), ...);
  }

  /// Adds a member and queues it on its owner; false if the family is closed. Any thread.
  bool launch(worker* self, task_block& task) noexcept;

  /// The same in the common case, for an unpinned task of the running group that `self` owns. If
  /// that gives false, nothing was done.
  bool launch_quietly(worker& self, task_block& task) noexcept;

  /// Removes a member that has ended. The family may be gone when it returns.
  void leave(worker& self, task_block& task, bool counted = false) noexcept;

  /// The same for the current task, in the common case that it ended normally and wakes nobody.
  /// `may_leave` is asked too, inside the worker's lock. If the call gives true, the caller is
  /// still inside. If false, nothing was done.
  template <class Test>
  bool leave_quietly(worker& self, task_block& task, Test may_leave) noexcept;

  /// In place of `leave`, if the lock is shared with other cores and siblings wait in the worker's
  /// line: queues the current task behind them, to be finished again. They then leave one after
  /// another, and fetch the lock's cache line once. If that gives false, nothing was done.
  bool leave_later(worker& self, task_block& task) noexcept;

  /// Under the lock, in place of `leave`, for a member that the guardian has itself seen end.
  template <bool Last>
  WEFT_HOT void remove_first() noexcept {
    if constexpr (Last) {
      members_.clear();
    } else {
      members_.pop_front();
    }
  }

  /// Cancels all members, now and later. Any thread.
  void cancel(worker* self) noexcept;

  bool is_cancelled(worker& self) noexcept;

  /// Records a member's error and cancels the rest. Gives back the error that is not kept, if any.
  /// A `consequence` of some other failure never displaces an error, and is not given back.
  std::exception_ptr fail(worker& self, std::exception_ptr error, bool consequence) noexcept;

  /// Cancels all members and refuses new ones. True if `guardian` will be woken. Any thread.
  bool close(wait& guardian) noexcept;

  /// For the guardian, after its wake.
  const std::exception_ptr& error() const noexcept { return error_; }
  bool error_is_consequence() const noexcept { return error_is_consequence_; }
  bool cut_short() const noexcept { return cut_short_; }

  adaptive_lock& lock() noexcept { return lock_; }
  /// Under the lock.
  const member_list& members() const noexcept { return members_; }

 private:
  friend class bookmark;  // A dump's place among the members, which counts as one of them.

  void cancel_members(worker* self) noexcept;

  [[no_unique_address]] adaptive_lock lock_;
  bool root_ = false;
  bool cancelled_ = false;
  bool closed_ = false;     // Only if it is cancelled too.
  bool cut_short_ = false;  // A member ended by cancellation.
  bool error_is_consequence_ = false;
  member_list members_;
  wait* guardian_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace weft::detail
