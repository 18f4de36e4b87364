#pragma once

// Sending and receiving one value. Whoever comes second moves it, so a woken task has nothing left
// to do, and a waiter that withdraws has touched nothing.

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/core/selectable.hpp>
#include <weft/detail/base/present.hpp>
#include <weft/detail/base/slot.hpp>
#include <weft/sync/channel_state.hpp>

namespace weft::detail {

template <class T>
class receive_operation;

/// Sends what `source_` points to, and moves from it only then.
template <class T>
class send_operation : public list_operation<send_operation<T>> {
  static constexpr bool may_throw = !std::is_nothrow_move_constructible_v<T>;

 public:
  static constexpr bool may_bias = moves_simply<T>;

  WEFT_HOT send_operation(channel_state<T>& state, T* source) noexcept
      : state_(&state), source_(source) {}

  WEFT_HOT adaptive_lock& lock() const noexcept { return state_->lock; }
  WEFT_HOT waiter_list& waiters() const noexcept { return state_->senders; }
  std::string describe() const override { return state_->describe("send on"); }

  bool is_ready() const noexcept {
    return state_->closed || state_->has_room(current_worker()) ||
           state_->receivers.has_partner_for(*this->task);
  }

  WEFT_HOT bool complete(guard& held) {
    channel_state<T>& state = *state_;
    if (state.closed) [[unlikely]] {
      this->status = status_of(errc::closed);
    } else if (wait* receiver = state.receivers.take()) {
      static_cast<receive_operation<T>*>(receiver)->accept(held, *source_);
    } else if (state.has_room(held.self())) {
      state.buffer.push(std::move(*source_));
    } else {
      if (!held.biased()) let_stream_run(held.self(), state.capacity);
      return false;
    }
    return true;
  }

  /// For a receiver that has taken this waiter. False if the move threw, which is the sender's
  /// error.
  template <class Consume>
  WEFT_HOT bool give(guard& held, Consume consume) noexcept {
    bool given = true;
    if constexpr (may_throw) {
      try {
        consume(std::move(*source_));
      } catch (...) {
        error_ = std::current_exception();
        given = false;
      }
    } else {
      consume(std::move(*source_));
    }
    held.wake(*this);
    return given;
  }

  WEFT_HOT void value() const {
    if constexpr (may_throw)
      if (error_) std::rethrow_exception(error_);
  }

 protected:
  channel_state<T>* state_;
  T* source_;
  [[no_unique_address]] std::conditional_t<may_throw, std::exception_ptr, std::tuple<>> error_{};
};

/// Sends a value of its own.
template <class T>
class send_copy_operation final : public send_operation<T> {
 public:
  template <class Value>
  WEFT_HOT send_copy_operation(channel_state<T>& state, Value&& value)
      : send_operation<T>(state, nullptr) {
    this->source_ = std::addressof(copy_.emplace(std::forward<Value>(value)));
  }
  WEFT_HOT send_copy_operation(send_copy_operation&& other) noexcept(
      std::is_nothrow_move_constructible_v<T>)
      : send_copy_operation(*other.state_, std::move(*other.copy_)) {}

 private:
  result_slot<T> copy_;
};

template <class T>
class receive_operation : public list_operation<receive_operation<T>> {
  static constexpr bool may_throw = !std::is_nothrow_move_constructible_v<T>;

 public:
  static constexpr bool may_bias = moves_simply<T>;

  WEFT_HOT explicit receive_operation(channel_state<T>& state) noexcept : state_(&state) {}

  WEFT_HOT adaptive_lock& lock() const noexcept { return state_->lock; }
  WEFT_HOT waiter_list& waiters() const noexcept { return state_->receivers; }
  std::string describe() const override { return state_->describe("recv on"); }

  bool is_ready() const noexcept {
    return state_->closed || !state_->buffer.empty() ||
           state_->senders.has_partner_for(*this->task);
  }

  WEFT_HOT bool complete_unlocked(worker* self) noexcept {
    if constexpr (channel_state<T>::lends) {
      if (state_->outlet.has_loan()) [[unlikely]]
        return state_->outlet.take(self, keeper());
    }
    return false;
  }

  WEFT_HOT bool complete(guard& held) {
    if (take_one(held, keeper())) {
      if (held.changed_hands()) state_->lend_backlog(held.self());
      return true;
    }
    if (!held.biased()) state_->run_dry(held.self());
    if (!state_->closed) [[likely]]
      return false;
    this->status = state_->end_status;
    return true;
  }

  /// For a sender that has taken this waiter. If the move throws, the waiter goes on waiting.
  WEFT_HOT void accept(guard& held, T& value) {
    if constexpr (!may_throw) {
      received_.emplace(std::move(value));
    } else {
      try {
        received_.emplace(std::move(value));
      } catch (...) {
        let_down(held);
        throw;
      }
    }
    held.wake(*this);
  }

  bool confirm(worker& /*self*/) override {
    if constexpr (may_throw) return !std::exchange(let_down_, false);
    return true;
  }

  WEFT_HOT std::optional<T> value() {
    if (!received_) return std::nullopt;
    return present(std::move(*received_));
  }

 protected:
  WEFT_HOT auto keeper() noexcept {
    return [this](T&& value) WEFT_HOT_LAMBDA { received_.emplace(std::move(value)); };
  }

  /// Passes the next value to `consume`, if there is one.
  template <class Consume>
  WEFT_HOT bool take_one(guard& held, Consume consume) {
    channel_state<T>& state = *state_;
    if (!state.buffer.empty()) state.settle(held.self());
    if (!state.buffer.empty()) {
      consume(std::move(state.buffer[0]));
      state.buffer.pop();
      take_from_sender(held, [&](T&& value) { state.buffer.push(std::move(value)); });
      return true;
    }
    if (take_from_sender(held, consume)) return true;
    state.buffer.trim();
    return false;
  }

  template <class Consume>
  WEFT_HOT bool take_from_sender(guard& held, Consume consume) noexcept {
    while (wait* sender = state_->senders.take())
      if (static_cast<send_operation<T>*>(sender)->give(held, consume)) return true;
    return false;
  }

  void let_down(guard& held) noexcept {
    if (this->on_wake == resumption::frame) {
      waiters().add_first(*this);
    } else {
      let_down_ = true;  // If it is an arm, its select has been claimed and must start again.
      held.wake(*this);
    }
  }

  [[no_unique_address]] std::conditional_t<may_throw, bool, std::tuple<>> let_down_{};
  channel_state<T>* state_;
  slot<T> received_;
};

}  // namespace weft::detail
