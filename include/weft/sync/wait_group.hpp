#pragma once

#include <cstddef>
#include <weft/sync/waitable.hpp>

namespace weft {

namespace detail {

struct wait_group_state : waitable {
  std::size_t pending = 0;
};

class wait_group_wait final : public waitable_operation<wait_group_wait, wait_group_state> {
 public:
  static constexpr const char* action = "wait for wait_group";

  explicit wait_group_wait(wait_group_state& state) noexcept : waitable_operation(state) {}
  bool is_ready() const noexcept { return state_->pending == 0; }
};

}  // namespace detail

/// Counts unfinished work, for work that a scope cannot own, such as callbacks and threads. It can
/// be used again after it has reached zero. It must outlive its waits.
class wait_group {
 public:
  wait_group() = default;

  /// Starts as after `add(pending)`.
  explicit wait_group(std::size_t pending) { add(pending); }

  /// Adds to the count. Throws `std::logic_error` for a negative number. Any thread.
  void add(std::size_t amount = 1) {
    detail::not_negative(amount, "wait_group::add was given a negative number; use done()");
    const detail::guard held = state_.hold();
    state_.pending += amount;
  }

  /// Takes one from the count, and wakes every waiter if that leaves zero. Throws
  /// `std::logic_error` if it is zero already. Any thread.
  void done() {
    if (detail::guard held = state_.hold(); state_.pending > 0) {
      if (--state_.pending == 0) state_.waiters.wake_all(held);
      return;
    }
    detail::misuse("wait_group::done was called more often than add");
  }

  /// A snapshot. Any thread.
  std::size_t count() const noexcept {
    const detail::guard held = state_.hold();
    return state_.pending;
  }

  /// Waits until the count is zero. A `select` arm. Cancelling ends it at once.
  [[nodiscard("await it")]] detail::wait_group_wait wait() const noexcept {
    return detail::wait_group_wait(state_);
  }

 private:
  mutable detail::wait_group_state state_;
};

}  // namespace weft
