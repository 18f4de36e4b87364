#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>
#include <weft/detail/base/atomics.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/os/thread.hpp>
#include <weft/observe/reporter.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

/// Handles SIGQUIT while any reporter listens, and then puts the earlier action back.
class WEFT_PROCESS_WIDE sigquit_handler {
 public:
  static void add(reporter& listener) {
    const std::lock_guard lock(mutex_);
    listener.next_listener_ = first_.load();
    if (first_.exchange(&listener) != nullptr) return;
    struct sigaction action{};
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGQUIT, &action, &earlier_);
  }

  static void remove(reporter& listener) noexcept {
    const std::lock_guard lock(mutex_);
    std::atomic<reporter*>* link = &first_;
    while (*link != &listener) link = &link->load()->next_listener_;
    *link = listener.next_listener_.load();
    if (first_ == nullptr) ::sigaction(SIGQUIT, &earlier_, nullptr);
    for (backoff wait; handling_ != 0;) wait.pause();
  }

 private:
  static void handle(int /*signal*/) noexcept {
    const int error = errno;
    ++handling_;
    for (reporter* each = first_; each != nullptr; each = each->next_listener_) {
      each->quit_signalled_ = true;
      ::sem_post(&each->bell_);
    }
    --handling_;
    errno = error;
  }

  static inline std::mutex mutex_;
  static inline std::atomic<reporter*> first_{nullptr};
  static inline std::atomic<int> handling_{0};
  static inline struct sigaction earlier_{};
};

WEFT_COLD WEFT_INLINE void reporter::every(nanoseconds period, routine action) {
  period_ = period;
  periodic_ = action;
}

WEFT_COLD WEFT_INLINE void reporter::on_sigquit(routine action) {
  quit_action_ = action;
  sigquit_handler::add(*this);
}

WEFT_COLD WEFT_INLINE void reporter::start() {
  if (periodic_ || quit_action_) start_thread();
}

WEFT_COLD WEFT_INLINE void reporter::start_thread() {
  if (!thread_.joinable()) thread_ = std::thread(thread_body([this] { serve(); }));
}

WEFT_COLD WEFT_INLINE bool reporter::post(job action) {
  const std::lock_guard lock(mutex_);
  if (jobs_.size() == most_queued) return false;
  start_thread();
  jobs_.push(std::move(action));
  ::sem_post(&bell_);
  return true;
}

WEFT_COLD WEFT_INLINE void reporter::stop() noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopping_, true)) return;
  }
  if (thread_.get_id() == std::this_thread::get_id())
    fatal("an executor was destroyed by its own report handler, which it would wait for");
  if (quit_action_) sigquit_handler::remove(*this);
  ::sem_post(&bell_);
  if (thread_.joinable()) thread_.join();
}

WEFT_COLD WEFT_INLINE void run_report(reporter::routine action) noexcept {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: a report failed: %s\n", error.what());
  } catch (...) {
    print_report("weft: a report failed\n");
  }
}

WEFT_COLD WEFT_INLINE void reporter::serve() noexcept {
  ::pthread_setname_np(::pthread_self(), "weft-reporter");
  for (nanoseconds due = after(now(), period_);;) {
    const timespec deadline = to_timespec(due);
    due == never ? ::sem_wait(&bell_) : ::sem_clockwait(&bell_, CLOCK_MONOTONIC, &deadline);
    if (quit_signalled_.exchange(false)) run_report(quit_action_);
    if (const nanoseconds time = now(); time >= due) {
      run_report(periodic_);
      due += ((time - due) / period_ + 1) * period_;
    }
    std::unique_lock lock(mutex_);
    while (!jobs_.empty()) {
      const job next = std::move(jobs_[0]);
      jobs_.pop();
      lock.unlock();
      run_report([&next] { next(); });
      lock.lock();
    }
    if (stopping_) return;
  }
}

}  // namespace weft::detail
