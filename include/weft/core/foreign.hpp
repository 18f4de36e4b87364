#pragma once

#include <coroutine>
#include <exception>
#include <string>
#include <utility>
#include <weft/core/operation.hpp>
#include <weft/detail/base/slot.hpp>

namespace weft::detail {

template <class Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
    return operator co_await(std::forward<Awaitable>(awaitable));
  } else {
    return static_cast<Awaitable&>(awaitable);
  }
}

template <class T>
concept foreign_awaitable =
    requires(T&& awaitable) { awaiter_of(std::forward<T>(awaitable)).await_ready(); };

/// A coroutine that does nothing but wake a task. A foreign awaiter gets it in place of the task's
/// frame, so that no thread but a worker ever runs the task.
struct relay_frame {
  struct promise_type {
    relay_frame get_return_object() noexcept {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept {}
  };

  static relay_frame waking(wait& waiter) {
    wake(current_worker(), waiter);
    co_return;
  }

  std::coroutine_handle<> handle;
};

/// Awaits what some other library made. That has no way to withdraw, so a cancel waits for it.
template <class Awaitable>
class foreign_operation final : public operation {
 public:
  explicit foreign_operation(Awaitable&& awaitable) noexcept : awaitable_(awaitable) {}

  bool start(worker& /*self*/) {
    auto& awaiter = held_.emplace(std::forward<Awaitable>(awaitable_)).awaiter;
    if (awaiter.await_ready()) return true;
    const std::coroutine_handle<> relay = relay_frame::waking(*this).handle;
    using answer = decltype(awaiter.await_suspend(relay));
    try {
      if constexpr (std::is_same_v<answer, bool>) {
        if (awaiter.await_suspend(relay)) return false;
      } else if constexpr (std::is_void_v<answer>) {
        awaiter.await_suspend(relay);
        return false;
      } else {
        awaiter.await_suspend(relay).resume();
        return false;
      }
    } catch (...) {
      relay.destroy();
      throw;
    }
    relay.destroy();
    return true;
  }

  bool withdraw(worker& /*self*/) noexcept override { return false; }
  std::string describe() const override { return "a foreign awaitable"; }
  decltype(auto) value() { return held_->awaiter.await_resume(); }

 private:
  struct holder {
    explicit holder(Awaitable&& source) : awaiter(awaiter_of(std::forward<Awaitable>(source))) {}
    decltype(awaiter_of(std::declval<Awaitable>())) awaiter;
  };

  Awaitable& awaitable_;
  slot<holder> held_;
};

}  // namespace weft::detail
