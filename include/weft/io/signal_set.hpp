#pragma once

// A signal handler marks the signal in each set that wants it, and rings that set's eventfd.
//
// Rejected: signalfd. It needs the signal blocked in every thread, which nobody can arrange once
// other threads exist, and the blocked mask leaks into child processes.

#include <array>
#include <concepts>
#include <csignal>
#include <initializer_list>
#include <span>
#include <utility>
#include <weft/io/io_operation.hpp>

namespace weft {

namespace detail {

class signal_operation final : public io_operation {
 public:
  explicit signal_operation(descriptor_state& set) noexcept : io_operation(set, "wait for") {}

  int value() const noexcept { return static_cast<int>(call_.count()); }

 private:
  void aim() noexcept override { call_.aim(io_kind::read, 0); }
};

}  // namespace detail

/// Catches signals for as long as it lives, on whichever thread they arrive. Each set that holds a
/// signal gets it, and when the last of them dies, the earlier handling is back. It is move-only,
/// and may be made and destroyed on any thread.
class signal_set {
 public:
  /// Throws `std::system_error` for a number that is no signal, for `SIGKILL` and `SIGSTOP`, and
  /// for faults such as `SIGSEGV`. Throws `std::logic_error` if there is none.
  explicit signal_set(std::span<const int> signals);
  signal_set(std::initializer_list<int> signals) : signal_set(std::span<const int>(signals)) {}
  explicit signal_set(int first, std::same_as<int> auto... rest)
      : signal_set(std::span<const int>(std::array{first, rest...})) {}

  signal_set(signal_set&&) = default;
  signal_set& operator=(signal_set other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~signal_set();

  /// Gives the number of a signal that has arrived since the set was made. Repeats of one that is
  /// not yet taken count once. A `select` arm. If it is cancelled or times out, it has taken none.
  /// Fails with `errc::closed` if the set dies meanwhile.
  [[nodiscard("await it")]] detail::signal_operation next() {
    return detail::signal_operation(*handle_);
  }

 private:
  detail::descriptor_handle handle_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/signal_set.ipp>
#endif
