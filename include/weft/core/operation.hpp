#pragma once

// An operation is a wait with a result. Everything that the library lets a task await, other than
// another coroutine, is one, so the cancel check, the budget and errors are handled here alone.
//
// A class derived from `operation` adds, besides `wait`'s `withdraw` and `describe`:
//
//   bool start(worker& self);  True if it is over at once; false if it has registered and will be
//                              woken. It may throw only while it is not registered.
//   T value();                 The result, called once, if `outcome()` is 0.
//
// and may hide `outcome` and the three constants below.

#include <concepts>
#include <coroutine>
#include <cstdint>
#include <system_error>
#include <type_traits>
#include <weft/core/error.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/detail/sched/scheduler.hpp>

namespace weft::detail {

struct operation : wait {
  static constexpr bool has_alarm = false;     // Whether it overrides `alarm`.
  static constexpr bool has_children = false;  // Whether it starts tasks, and has `bequeath`.
  static constexpr bool starts_when_cancelled = false;

  /// A status, once the operation is over.
  WEFT_HOT std::int16_t outcome() noexcept { return status; }

  operation() = default;
  operation(operation&&) = default;

 protected:
  ~operation() = default;
};

template <class T>
concept is_operation = std::derived_from<std::remove_cvref_t<T>, operation>;

/// Something that is not an operation but can make one, such as a join handle.
template <class T>
concept makes_operation = requires(T&& source) { std::forward<T>(source).as_operation(); };

template <class Operation>
using value_of = decltype(std::declval<Operation&>().value());

constexpr std::int16_t status_of(errc code) noexcept {
  return static_cast<std::int16_t>(-static_cast<int>(code));
}

inline std::error_code error_of(std::int16_t status) noexcept {
  if (status < 0) return static_cast<errc>(-status);
  return {status, std::system_category()};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_cancelled() { throw cancelled{}; }

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_status(std::int16_t status,
                                                                const wait& source) {
  throw_error(error_of(status), source.describe());
}

/// The base of every awaiter. All work is done in `await_ready`: only the worker loop resumes a
/// frame, and it cannot do so before the frame has suspended.
struct awaiter_base {
  awaiter_base() noexcept {}  // NOLINT(modernize-use-equals-default): no aggregate, for GCC 12.
  WEFT_HOT void await_suspend(std::coroutine_handle<> /*frame*/) const noexcept {}
};

/// `Held` is an operation or a reference to one.
template <class Held>
class operation_awaiter : public awaiter_base {
  using operation_type = std::remove_reference_t<Held>;

 public:
  WEFT_HOT operation_awaiter(Held&& held, task_block& task) : operation_(std::forward<Held>(held)) {
    if (operation_.task != nullptr) misuse("an operation can be awaited only once");
    operation_.task = &task;
  }

  WEFT_HOT bool await_ready() {
    task_block& task = *operation_.task;
    if (!operation_type::starts_when_cancelled && task.is_cancelled()) [[unlikely]]
      throw_cancelled();
    worker& self = task.host();
    if constexpr (requires { operation_.call_children(self); }) {
      task.waiting = &operation_;
      return operation_.call_children(self);
    }
    constexpr bool is_talk = !operation_type::has_children;
    const worker_lock& own = self.lock;
    if (operation_.start(self)) return !self.spend(own, is_talk);
    if constexpr (is_talk) self.budget.add_talk();
    task.waiting = &operation_;
    self.next_step = operation_type::has_alarm ? step::park_timed : step::park;
    return false;
  }

  WEFT_HOT decltype(auto) await_resume() {
    if (const std::int16_t status = operation_.outcome(); status != 0) [[unlikely]] {
      if (status == wait::aborted) throw cancelled{};  // Here, to unwind no frame more.
      throw_status(status, operation_);
    }
    return operation_.value();
  }

 private:
  Held operation_;
};

/// A base for an operation that changes how another one ends.
template <class Inner>
class operation_wrapper : public operation {
 public:
  static constexpr bool has_alarm = Inner::has_alarm;
  static constexpr bool has_children = Inner::has_children;
  static constexpr bool starts_when_cancelled = Inner::starts_when_cancelled;

  WEFT_HOT explicit operation_wrapper(Inner&& inner) : inner_(std::move(inner)) {}
  operation_wrapper(operation_wrapper&&) = default;

  void bequeath(const context* inherited) noexcept { inner_.bequeath(inherited); }

  WEFT_HOT bool start(worker& self) {
    inner_.task = task;
    if (on_wake == resumption::retry) inner_.on_wake = on_wake;  // A wake goes to the inner one.
    return inner_.start(self);
  }
  bool withdraw(worker& self) noexcept override { return inner_.abort(self); }
  bool retry(worker& self) noexcept override { return inner_.retry(self); }
  timer* alarm() noexcept override { return inner_.alarm(); }
  std::string describe() const override { return inner_.describe(); }
  const task_block* awaited_task() const noexcept override { return inner_.awaited_task(); }
  family* children() noexcept override { return inner_.children(); }
  WEFT_HOT std::int16_t outcome() noexcept { return inner_.outcome(); }
  WEFT_HOT decltype(auto) value() { return inner_.value(); }

 protected:
  ~operation_wrapper() = default;

  Inner inner_;
};

}  // namespace weft::detail
