#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <weft/detail/sched/wait.hpp>

namespace weft::detail {

/// A wait with a plain thread behind it.
class thread_wait final : public wait {
 public:
  void block() noexcept {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return woken_; });
  }

  void notify_thread() noexcept override {
    const std::lock_guard lock(mutex_);  // Keeps the waiter from destroying `changed_` too soon.
    woken_ = true;
    changed_.notify_one();
  }

  bool withdraw(worker& /*self*/) noexcept override { return false; }
  std::string describe() const override { return "a thread's wait"; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

}  // namespace weft::detail
