#pragma once

// The one way to wait.
//
// A task puts a `wait` where a waker will find it and returns to the worker loop, which parks it.
// Every registered wait then ends in exactly one of two ways: somebody wakes it, or it withdraws.
//
// A cancel or a timer never touches the thing that is waited on. It only queues the task, and the
// loop calls `withdraw` in the task's place, with no lock held. So cancellation needs no lock
// order, uses no stack, runs nothing inline, and is stolen from a stuck worker like other work.

#include <cstdint>
#include <string>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/heap.hpp>

namespace weft::detail {

class family;
struct task_block;
struct worker;

/// What the loop does with a task that it takes from a queue.
enum class resumption : std::uint8_t { none, frame, start, retry, withdraw, leave };

/// Interrupts a parked task at a deadline. It is in a wheel only while the task is parked, and a
/// parked task never changes worker, so no other worker's wheel is ever involved.
struct timer : heap_node {
  bool fired = false;
  bool is_timeout = false;  // As opposed to a sleep, for statistics and dumps.
  task_block* task = nullptr;
};

struct wait {
  /// `status` is 0, an error number, a negated `weft::errc`, or this.
  static constexpr std::int16_t aborted = -1000;

  /// The wait's standing with its waker, under the lock of what it waits on.
  enum class standing : std::uint8_t {
    alone,      // Registered.
    shared,     // Registered as one arm of a select: a waker must claim the task first.
    taken,      // A wake is on its way.
    returning,  // A wake is on its way from the last of the task's children.
    dropped,    // Unregistered by a waker that found it to be of no use.
  };

  wait() = default;
  /// A wait may move only before it starts.
  WEFT_HOT wait(wait&& other) noexcept : on_wake(other.on_wake) {}

  /// Called after a cancel or a timer, once for each time that the task parked. Gives true if the
  /// wait is over and did not happen; false means "it will still be woken".
  virtual bool withdraw(worker& self) noexcept = 0;

  /// Called after a wake, if `on_wake` asks for it. Gives true if the wait is over, and false if it
  /// has registered again.
  virtual bool retry(worker& /*self*/) noexcept { return true; }

  /// The timer to arm while parked, if any. It must give the same one until the task is woken.
  virtual timer* alarm() noexcept { return nullptr; }

  /// What is waited for, such as "read from 127.0.0.1:80", for errors and dumps. A dump calls
  /// it on any thread, under the worker's lock, while the task is parked: it must take no lock, and
  /// what is waited on may be gone if a wake is on its way.
  virtual std::string describe() const = 0;

  /// The task that holds what is waited for, if that is known. It may have ended, so it is not to
  /// be dereferenced unless it has been found alive. Any thread, while the waiter is parked.
  virtual const task_block* awaited_task() const noexcept { return nullptr; }

  /// The tasks that it has started and waits for, if any. Any thread, while the waiter is parked.
  virtual family* children() noexcept { return nullptr; }

  /// Wakes a wait that has no task, because a plain thread is behind it.
  virtual void notify_thread() noexcept {}

  bool abort(worker& self) noexcept {
    if (!withdraw(self)) return false;
    status = aborted;
    return true;
  }

  task_block* task = nullptr;
  wait* next;  // In a waiter list, and then in an inbox.
  union {
    wait* previous;
    worker* waker;  // While in an inbox: the worker of the same pool that sent it, or null.
  };
  std::int16_t status = 0;
  resumption on_wake = resumption::frame;
  standing hold = standing::alone;

 protected:
  ~wait() = default;
};

}  // namespace weft::detail
