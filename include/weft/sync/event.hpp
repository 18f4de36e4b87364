#pragma once

#include <weft/sync/waitable.hpp>

namespace weft {

namespace detail {

struct event_state : waitable {
  bool is_set = false;
};

class event_wait final : public waitable_operation<event_wait, event_state> {
 public:
  static constexpr const char* action = "wait for event";

  explicit event_wait(event_state& state) noexcept : waitable_operation(state) {}
  bool is_ready() const noexcept { return state_->is_set; }
};

}  // namespace detail

/// A flag that tasks can wait for. It stays set until it is reset. It must outlive its waits, but a
/// task whose wait has returned may destroy it while `set` is still returning on another thread.
class event {
 public:
  event() = default;

  /// The default is not set.
  explicit event(bool initially_set) noexcept { state_.is_set = initially_set; }

  /// Sets it and wakes every waiter, even if `reset` follows at once. Any thread.
  void set() noexcept {
    detail::guard held = state_.hold();
    state_.is_set = true;
    state_.waiters.wake_all(held);
  }

  /// Makes later waits wait again. Any thread.
  void reset() noexcept {
    const detail::guard held = state_.hold();
    state_.is_set = false;
  }

  /// A snapshot. Any thread.
  bool is_set() const noexcept {
    const detail::guard held = state_.hold();
    return state_.is_set;
  }

  /// Waits until it is set. A `select` arm. Cancelling ends it at once.
  [[nodiscard("await it")]] detail::event_wait wait() const noexcept {
    return detail::event_wait(state_);
  }

 private:
  mutable detail::event_state state_;
};

}  // namespace weft
