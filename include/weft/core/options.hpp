#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <weft/core/time_span.hpp>
#include <weft/detail/base/config.hpp>

namespace weft {

/// How workers wait for I/O.
enum class backend : std::uint8_t {
  automatic,  ///< io_uring, or epoll where the system refuses that.
  io_uring,
  epoll,
};

/// The name of a backend, as `WEFT_BACKEND` takes it.
constexpr std::string_view to_string(backend which) noexcept {
  return which == backend::io_uring ? "io_uring" : which == backend::epoll ? "epoll" : "automatic";
}

/// A number of workers, made from any integer type. Throws `std::invalid_argument` outside 0 to
/// `limit`.
class worker_count {
 public:
  static constexpr unsigned limit = 1024;

  template <std::integral Integer>
  constexpr worker_count(Integer count) : count_(static_cast<unsigned>(count)) {
    if (std::cmp_less(count, 0) || std::cmp_greater(count, limit))
      throw std::invalid_argument("weft: the number of workers must be from 0 to 1024");
  }
  constexpr operator unsigned() const noexcept { return count_; }

 private:
  unsigned count_;
};

/// An exception that nobody observed. It converts to the `std::exception_ptr`.
struct unhandled_error {
  std::exception_ptr error;
  std::string task;  ///< The task's name and its latest await.
  /// True if another error was thrown instead, by its scope or by a generator's `next()`.
  bool superseded = false;

  operator std::exception_ptr() const noexcept { return error; }
};

/// What a handler is told. It converts to its text, so a handler may take a string instead.
struct text_report {
  std::string text;  ///< What would have been printed: whole lines.

  operator const std::string&() const noexcept { return text; }
  operator std::string_view() const noexcept { return text; }
};

/// A task that has held its worker past `options::stall_threshold`.
struct stall_report : text_report {
  std::string task;   ///< Its name, or empty.
  std::string group;  ///< Its group's name, or empty.
  /// If it has not awaited yet, this is its parent's last await, or has line 0.
  std::source_location last_await;
  unsigned worker = 0;
  std::chrono::nanoseconds duration{};  ///< So far.
  std::uint64_t suppressed = 0;         ///< Stalls since the last report that the limit kept back.
};

/// An executor in which only another thread could wake any task. The text holds the dump.
struct deadlock_report : text_report {
  std::size_t tasks = 0;
  bool has_lock_cycle = false;
};

namespace detail {

/// Unusual conditions, for the library's own tests.
struct test_knobs {
  unsigned ring_entries = 256;
  bool heavy_barriers = true;
  bool rescue = true;
  bool scatter = false;
  int (*submit_fault)() = nullptr;
};

WEFT_PROCESS_WIDE inline test_knobs default_knobs;

}  // namespace detail

/// How to set an executor up.
struct options {
  /// 0 means `WEFT_WORKERS`, or else one for each CPU that the affinity mask and the quota allow.
  worker_count workers = 0;

  /// Pins each worker to a CPU, if there is one worker for each CPU in the mask.
  bool pin = true;

  /// `automatic` gives way to `WEFT_BACKEND`.
  weft::backend backend = weft::backend::automatic;

  /// How long a task runs before `checkpoint()` yields.
  time_span time_slice = std::chrono::microseconds(500);

  /// How long a task may hold its worker before `on_stall` is told. Zero turns that off.
  time_span stall_threshold = std::chrono::milliseconds(100);

  /// Gets each exception that nobody observed, on any thread. The default prints it and, unless it
  /// was superseded, terminates.
  std::function<void(const unhandled_error&)> on_unhandled{};

  /// These two are called one at a time, on a thread that is no worker, until the executor's
  /// destructor returns. They may block, and call `dump` or `stats`. The default prints the report.
  /// A stall is reported once; after three in a row, at most one a second is.
  std::function<void(const stall_report&)> on_stall{};
  std::function<void(const deadlock_report&)> on_deadlock{};

  /// How long all tasks must wait, with no timer, I/O or blocking call pending, before
  /// `on_deadlock` is told. It grows fourfold with each report. Zero turns that off.
  time_span deadlock_delay = std::chrono::milliseconds(500);

  /// Handles SIGQUIT while the executor lives: prints the dump, and carries on.
  bool dump_on_sigquit = false;

  /// How many `blocking` calls may run at once. Threads are started as they are needed.
  int blocking_threads = 256;

  /// How long a thread for `blocking` stays without a call before it exits.
  time_span blocking_idle_time = std::chrono::seconds(1);

  detail::test_knobs knobs = detail::default_knobs;
};

}  // namespace weft
