#pragma once

#include <utility>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Holds a mutex until it dies. Move-only. Any task or thread may drop it.
template <class State, void (State::*Unlock)() noexcept>
class [[nodiscard("dropping the guard unlocks at once: keep it")]] lock_guard {
 public:
  lock_guard() = default;
  /// For the library.
  WEFT_HOT explicit lock_guard(State& locked) noexcept : state_(&locked) {}
  WEFT_HOT lock_guard(lock_guard&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  lock_guard& operator=(lock_guard other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  WEFT_HOT ~lock_guard() {
    if (state_ != nullptr) (state_->*Unlock)();
  }

  /// False once it has been unlocked or moved from.
  bool owns_lock() const noexcept { return state_ != nullptr; }
  explicit operator bool() const noexcept { return owns_lock(); }

  /// Unlocks early. Throws `std::logic_error` if it holds nothing.
  void unlock() {
    (state().*Unlock)();
    state_ = nullptr;
  }

  /// For the library.
  State& state() const {
    if (state_ == nullptr) misuse("this guard holds no lock: it has been unlocked or moved from");
    return *state_;
  }

 private:
  State* state_ = nullptr;
};

}  // namespace weft::detail
