#pragma once

#include <optional>
#include <weft/sync/lock_guard.hpp>
#include <weft/sync/permit_pool.hpp>

namespace weft {

namespace detail {

/// A reader takes one permit, and a writer takes them all.
struct shared_mutex_state : permit_pool {
  shared_mutex_state() noexcept : permit_pool(permit_request::largest) {}

  WEFT_HOT void unlock_shared() noexcept { release(1); }
  WEFT_HOT void unlock() noexcept {
    writer = nullptr;
    release(permit_request::largest);
  }

  published<const task_block*> writer;  // For reports. It may have ended.
};

template <bool Shared>
class shared_lock_operation final
    : public permit_operation<shared_lock_operation<Shared>, shared_mutex_state> {
  using state = shared_mutex_state;

 public:
  using guard_type = lock_guard<state, Shared ? &state::unlock_shared : &state::unlock>;
  static constexpr const char* action = Shared ? "lock_shared shared_mutex" : "lock shared_mutex";

  WEFT_HOT explicit shared_lock_operation(state& wanted) noexcept
      : permit_operation<shared_lock_operation, state>(wanted,
                                                       Shared ? 1 : permit_request::largest) {}

  const task_block* awaited_task() const noexcept override { return this->state_->writer; }

  WEFT_HOT guard_type value() const noexcept {
    if constexpr (!Shared) this->state_->writer = this->task;
    return guard_type(*this->state_);
  }
};

}  // namespace detail

/// A lock for many readers or one writer, which may be held across awaits. All are served in the
/// order of asking, so nobody starves, and a reader that locks again can deadlock with a waiting
/// writer. It must outlive its waits and its guards.
class shared_mutex {
 public:
  /// Each unlocks when it dies, or at `unlock()`. Move-only.
  using guard = detail::shared_lock_operation<false>::guard_type;
  using shared_guard = detail::shared_lock_operation<true>::guard_type;

  /// Waits to be the only holder, and gives a `guard`. A `select` arm. When cancelled, it is not
  /// held.
  [[nodiscard("await it")]] WEFT_HOT detail::shared_lock_operation<false> lock() noexcept {
    return detail::shared_lock_operation<false>(state_);
  }

  /// Waits for the writers that came earlier, and gives a `shared_guard`. Otherwise as `lock`.
  [[nodiscard("await it")]] WEFT_HOT detail::shared_lock_operation<true> lock_shared() noexcept {
    return detail::shared_lock_operation<true>(state_);
  }

  /// The same if they need no waiting, and otherwise nothing. Any thread.
  [[nodiscard]] std::optional<guard> try_lock() noexcept { return detail::try_at_once(lock()); }
  [[nodiscard]] std::optional<shared_guard> try_lock_shared() noexcept {
    return detail::try_at_once(lock_shared());
  }

 private:
  detail::shared_mutex_state state_;
};

}  // namespace weft
