#pragma once

// The thread that runs handlers and writes to standard error. Either may block, so neither may
// happen on the watcher, which ends time slices and rescues workers. Most executors never have
// anything to report, and never start it.

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>
#include <weft/detail/base/callback.hpp>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/ring_buffer.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

class reporter : immovable {
 public:
  using job = std::function<void()>;
  using routine = callback<void()>;

  reporter() noexcept { ::sem_init(&bell_, 0, 0); }
  ~reporter() {
    stop();
    ::sem_destroy(&bell_);
  }

  /// Each may be called once, before `start`.
  void every(nanoseconds period, routine action);
  void on_sigquit(routine action);

  /// Starts the thread if either of those needs it.
  void start();

  /// Queues a job; false if too many wait already. Throws if the thread is refused. One thread.
  bool post(job action);

  /// Runs what is queued, and ends the thread.
  void stop() noexcept;

 private:
  friend class sigquit_handler;

  static constexpr std::size_t most_queued = 8;

  void start_thread();
  void serve() noexcept;

  nanoseconds period_ = never;
  routine periodic_;
  routine quit_action_;
  std::atomic<bool> quit_signalled_{false};
  std::atomic<reporter*> next_listener_{nullptr};

  sem_t bell_;  // A signal handler may post to it, and it takes no descriptor.
  std::mutex mutex_;
  ring_buffer<job> jobs_;
  bool stopping_ = false;
  std::thread thread_;
};

/// Calls `action`, and prints what it throws.
void run_report(reporter::routine action) noexcept;

}  // namespace weft::detail
