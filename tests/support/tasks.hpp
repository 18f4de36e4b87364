// Small tasks and probes for tests of the runtime.

#pragma once

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <weft/weft.hpp>

#include "support/test.hpp"

namespace weft_test {

/// Options for tests of the scheduler's own choices, whatever the suite's conditions are.
inline weft::options undisturbed(unsigned workers, bool rescue = true) {
  weft::options chosen{.workers = workers};
  chosen.knobs.rescue = rescue;
  chosen.knobs.scatter = false;
  return chosen;
}

/// Options under which tasks keep changing worker.
inline weft::options scattered(unsigned workers) {
  weft::options chosen{.workers = workers};
  chosen.knobs.scatter = true;
  return chosen;
}

/// A one-way signal that owes nothing to the library's own waits.
class flag {
 public:
  void set() noexcept { set_ = true; }
  explicit operator bool() const noexcept { return set_; }

  /// Waits in user code.
  void spin() const noexcept {
    while (!set_) weft::detail::cpu_pause();
  }
  /// Waits in system calls.
  void block() const {
    while (!set_) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  /// Waits as a task.
  weft::task<> wait() const {
    while (!set_) co_await weft::sleep(std::chrono::microseconds(100));
  }

 private:
  std::atomic<bool> set_{false};
};

/// Counts its live instances, moved-from ones too, so a leak or a second destruction shows.
class counted {
 public:
  explicit counted(std::atomic<int>& alive) noexcept : alive_(alive) { ++alive_; }
  counted(const counted& other) noexcept : counted(other.alive_) {}
  counted& operator=(const counted&) = delete;
  ~counted() { --alive_; }

 private:
  std::atomic<int>& alive_;
};

/// Calls a function when it dies.
template <class Action>
class at_scope_exit : weft::detail::immovable {
 public:
  explicit at_scope_exit(Action action) : action_(std::move(action)) {}
  ~at_scope_exit() { action_(); }

 private:
  Action action_;
};

inline weft::task<> forever() { co_await weft::sleep(std::chrono::hours::max()); }

inline weft::task<> forever_with(counted /*held*/) { co_await forever(); }

/// Sets `started`, and ends normally when it is cancelled.
inline weft::task<> until_cancelled(flag& started) {
  started.set();
  try {
    co_await forever();
  } catch (const weft::cancelled&) {
  }
}

inline weft::task<> set_flag(flag& signal) {
  signal.set();
  co_return;
}

inline weft::task<int> at_once(int value) { co_return value; }

inline weft::task<int> after_a_yield(int value) {
  co_await weft::yield();
  co_return value;
}

inline weft::task<> fail_with(const char* message) {
  co_await weft::yield();
  throw std::runtime_error(message);
}

/// Awaits `awaited` and says how that ended: "done", "cancelled" or the exception's message. Like
/// any task, it throws without starting if it is awaited in a scope that is already cancelled.
template <class Awaited>
weft::task<std::string> ending_of(Awaited awaited) {
  try {
    static_cast<void>(co_await std::move(awaited));
  } catch (const weft::cancelled&) {
    co_return "cancelled";
  } catch (const std::exception& error) {
    co_return error.what();
  }
  co_return "done";
}

/// Blocks until the task has ended, and says whether it did so by cancellation.
template <class T>
bool ended_by_cancellation(weft::join_handle<T>& handle) {
  try {
    handle.get();
  } catch (const std::system_error& error) {
    return error.code() == std::errc::operation_canceled;
  }
  return false;
}

}  // namespace weft_test
