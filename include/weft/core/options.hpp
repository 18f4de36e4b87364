#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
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
  /// True if its scope has thrown another task's error instead, so the failure itself is known.
  bool superseded = false;

  operator std::exception_ptr() const noexcept { return error; }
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
  std::chrono::nanoseconds time_slice = std::chrono::microseconds(500);

  /// Gets each exception that nobody observed, on any thread. The default prints it and, unless it
  /// was superseded, terminates.
  std::function<void(const unhandled_error&)> on_unhandled{};

  /// How many `blocking` calls may run at once. Threads are started as they are needed.
  int blocking_threads = 256;

  /// How long a thread for `blocking` stays without a call before it exits.
  std::chrono::nanoseconds blocking_idle_time = std::chrono::seconds(1);

  detail::test_knobs knobs = detail::default_knobs;
};

}  // namespace weft
