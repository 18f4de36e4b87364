#pragma once

// A coroutine awaits another by calling it. If the callee ends without suspending, it returns and
// the caller goes straight on; otherwise both return to the worker loop, which later resumes the
// callee, and then the caller. Past `tuning::nested_stack` the call itself is left to the loop.
//
// Rejected: symmetric transfer, whose stack use is bounded only where the optimiser makes it so.

#include <bit>
#include <coroutine>
#include <source_location>
#include <type_traits>
#include <utility>
#include <weft/core/failure.hpp>
#include <weft/core/foreign.hpp>
#include <weft/core/operation.hpp>
#include <weft/detail/base/slot.hpp>

namespace weft {

template <class T = void>
class task;

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

template <class T>
class call_awaiter;

struct promise_base : frame_link, cache_allocated {
  WEFT_HOT promise_base() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.

  WEFT_HOT std::suspend_always initial_suspend() const noexcept { return {}; }

  /// The frame, and with it the arguments, dies before anyone learns of its end.
  WEFT_HOT std::suspend_never final_suspend() noexcept {
    if (caller != nullptr) task->frame = caller->frame;
    worker_running(*task).next_step = caller != nullptr ? step::proceed : step::finish;
    return {};
  }

  void unhandled_exception() noexcept { record_exception(*task, caller); }

  /// The default argument is the pointer inside a `std::source_location`, as GCC would keep two
  /// copies of the class itself in the frame for each await.
  template <class Awaited>
  WEFT_HOT auto await_transform(Awaited&& awaited,
                                const void* where = __builtin_source_location()) {
    const auto at = std::bit_cast<std::source_location>(where);
    using plain = std::remove_cvref_t<Awaited>;
    task->location = at;
    if constexpr (is_task<plain>) {
      return call_awaiter<typename plain::value_type>(awaited, *this, at);
    } else if constexpr (is_operation<plain>) {
      return operation_awaiter<plain&>(awaited, *task);
    } else if constexpr (requires { typename plain::direct_awaiter; }) {
      return typename plain::direct_awaiter(*this);
    } else if constexpr (makes_operation<Awaited>) {
      using made = decltype(std::forward<Awaited>(awaited).as_operation());
      return operation_awaiter<made>(std::forward<Awaited>(awaited).as_operation(), *task);
    } else if constexpr (foreign_awaitable<Awaited>) {
      using made = foreign_operation<Awaited>;
      return operation_awaiter<made>(made(std::forward<Awaited>(awaited)), *task);
    } else {
      static_assert(is_task<plain>,
                    "weft: this cannot be awaited. If it is a function or a lambda, call it");
      return std::suspend_never();
    }
  }
};

template <class T>
struct promise : promise_base {
  WEFT_HOT weft::task<T> get_return_object() noexcept { return weft::task<T>(*this); }
  WEFT_HOT void deliver_to(result_slot<T>& place) noexcept { result = &place; }

  template <class Value = T>
    requires std::is_convertible_v<Value&&, T>
  WEFT_HOT void return_value(Value&& value) {
    // A destructor may have thrown after an earlier `co_return`.
    result->reset();
    result->emplace(std::forward<Value>(value));
  }

  result_slot<T>* result;
};

template <>
struct promise<void> : promise_base {
  weft::task<> get_return_object() noexcept;
  WEFT_HOT void deliver_to(slot<void>& /*place*/) noexcept {}
  WEFT_HOT void return_void() const noexcept {}
};

/// Takes a task's frame, and makes it the innermost of `block`.
template <class T>
WEFT_HOT promise<T>& attach(task<T>& work, task_block& block, call_site* caller,
                            result_slot<T>& result) {
  if (work.promise_ == nullptr) [[unlikely]]
    misuse("a task can be awaited or spawned only once; this one is empty");
  promise<T>& frame = *std::exchange(work.promise_, nullptr);
  frame.task = &block;
  frame.caller = caller;
  frame.deliver_to(result);
  block.frame = &frame;
  return frame;
}

template <class T>
class call_awaiter : public awaiter_base {
 public:
  WEFT_HOT call_awaiter(task<T>& callee, frame_link& caller, std::source_location at) noexcept
      : callee_(callee), site_{&caller, at, nullptr} {}

  WEFT_HOT bool await_ready() {
    task_block& block = *site_.frame->task;
    if (block.is_cancelled()) [[unlikely]]
      throw_cancelled();
    worker& self = block.host();
    promise<T>& frame = attach(callee_, block, &site_, result_);
    if (self.spend(self.lock)) [[unlikely]]
      return false;
    if (stack_position() < self.stack_limit) [[unlikely]] {
      self.next_step = step::proceed;
      return false;
    }
    frame.handle().resume();
    if (block.frame != site_.frame) return false;
    self.next_step = step::yield;
    return true;
  }

  WEFT_HOT T await_resume() {
    if (site_.error) [[unlikely]]
      rethrow_from(*site_.frame->task, site_);
    return result_.take();
  }

 private:
  task<T>& callee_;
  call_site site_;
  [[no_unique_address]] result_slot<T> result_;
};

}  // namespace detail

/// A coroutine that gives a `T`, which may be move-only or a reference. It starts when it is
/// awaited or spawned, and either can be done once. In a cancelled scope, awaiting it throws
/// `cancelled` without starting it.
template <class T>
class [[nodiscard("a task does nothing until it is awaited or spawned")]] task {
 public:
  using promise_type = detail::promise<T>;
  using value_type = T;

  task() = default;
  WEFT_HOT task(task&& other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}
  task& operator=(task other) noexcept {
    std::swap(promise_, other.promise_);
    return *this;
  }
  WEFT_HOT ~task() {
    if (promise_ != nullptr) [[unlikely]]
      promise_->handle().destroy();
  }

  /// Runs an operation, such as `sleep(1s)` or `when_all(a, b)`, as a task.
  template <detail::is_operation Operation>
    requires std::is_object_v<Operation> && std::is_same_v<detail::value_of<Operation>, T>
  task(Operation&& operation) : task(awaiting(std::forward<Operation>(operation))) {}

  /// False once it has been started or moved from.
  explicit operator bool() const noexcept { return promise_ != nullptr; }

 private:
  friend promise_type;
  friend promise_type& detail::attach<>(task&, detail::task_block&, detail::call_site*,
                                        detail::result_slot<T>&);

  WEFT_HOT explicit task(promise_type& promise) noexcept : promise_(&promise) {}

  template <class Operation>
  static task awaiting(Operation operation) {
    co_return co_await operation;
  }

  promise_type* promise_ = nullptr;
};

WEFT_HOT task<> detail::promise<void>::get_return_object() noexcept { return weft::task<>(*this); }

}  // namespace weft
