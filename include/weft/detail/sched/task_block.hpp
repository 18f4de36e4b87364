#pragma once

#include <atomic>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <source_location>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/published.hpp>
#include <weft/detail/sched/context.hpp>
#include <weft/detail/sched/wait.hpp>

namespace weft::detail {

class family;
class error_sink;
class worker_lock;
struct frame_link;

/// An await of one coroutine by another. It lives in the caller's frame.
struct call_site {
  frame_link* frame;
  std::source_location location;
  std::exception_ptr error;
};

/// What the scheduler knows of a coroutine frame: the start of its promise.
struct frame_link {
  task_block* task;
  call_site* caller;  // Null in a task's outermost frame.

  WEFT_HOT std::coroutine_handle<> handle() noexcept {
    return std::coroutine_handle<frame_link>::from_promise(*this);
  }
};

/// A task: a chain of frames that is scheduled, stolen and cancelled as one.
///
/// A task is also the only kind of cancel scope. A timeout, a shield and a scope's body each run
/// as a child task, so noticing cancellation is the test of one flag.
struct task_block : immovable {
  enum class phase : std::uint8_t {
    active,         // Running, queued, or on its way between workers.
    parked,         // A wake or a cancel queues it.
    parked_timed,   // The same, and its wait's alarm is in the worker's wheel.
    parked_firmly,  // Its wait would not withdraw, so only a wake queues it.
  };
  enum class ending : std::uint8_t { normal, failed, cancelled };

  WEFT_HOT task_block() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.

  /// Creates the outermost frame and runs it until it first suspends.
  virtual void start() noexcept = 0;
  /// Called once the outermost frame is gone. The block may be gone when it returns.
  virtual void finish(worker& self) noexcept = 0;
  /// Called under `held` when the task leaves that worker.
  virtual void drop_bias(const worker_lock& /*held*/) noexcept {}

  WEFT_HOT bool is_cancelled() const noexcept { return cancelled.load(std::memory_order_relaxed); }

  /// The worker that the task runs on. Only the task itself may rely on the answer.
  WEFT_HOT worker& host() const noexcept { return *owner.load(std::memory_order_relaxed); }

  /// Decides which arm of a select happens: true for the first caller only.
  bool try_claim() noexcept { return !claimed.exchange(true, std::memory_order_acq_rel); }

  task_block* next;  // In a run queue or an inbox.
  union {
    std::uintptr_t stowed_low;  // Before the start: see stowage.hpp.
    frame_link* frame;          // The innermost.
    error_sink* sink;           // After a failure that nobody has seen yet.
  };
  /// Changes only under the lock of the worker that it names, and never while the task is parked.
  published<worker*> owner{unset};
  union {
    std::uintptr_t stowed_high;
    task_block* newer;         // Before the start, among a queue's forks.
    wait* waiting;             // While parked, and while queued to retry or withdraw.
    std::exception_ptr error;  // After a failure, if a handle may ask for it.
  };
  published<std::source_location> location{unset};  // Of the latest await.
  family* parent;
  task_block* next_sibling;  // These two are under the family's lock.
  task_block* previous_sibling;
  const context* inherited;

  phase state = phase::active;            // These two are under the owner's lock.
  resumption woken = resumption::none;    // A wake that came while the task was active.
  resumption resume = resumption::start;  // Until it has first suspended.
  ending end = ending::normal;  // Also set while an exception passes from a frame to its caller.
  std::atomic<bool> cancelled{false};
  std::atomic<bool> claimed{false};
  bool mobile = true;  // Not pinned.
  std::uint8_t group = 0;

 protected:
  WEFT_HOT ~task_block() {}  // NOLINT(modernize-use-equals-default): the unions need it.
};

}  // namespace weft::detail
