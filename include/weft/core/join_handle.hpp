#pragma once

#include <cerrno>
#include <memory>
#include <string>
#include <utility>
#include <weft/core/selectable.hpp>
#include <weft/core/spawned.hpp>
#include <weft/detail/base/format.hpp>

namespace weft {

namespace detail {

/// Waits for a spawned task's end.
class task_end : public list_operation<task_end> {
 public:
  explicit task_end(spawned& target) noexcept : target_(&target) {}

  adaptive_lock& lock() const noexcept { return target_->lock; }
  waiter_list& waiters() const noexcept { return target_->joiners; }
  bool is_ready() const noexcept { return target_->is_done(); }
  bool complete(guard& /*held*/) const noexcept { return is_ready(); }
  void value() const noexcept {}
  std::string describe() const override { return describe_for(*target_); }
  static std::string describe_for(const spawned& target) {
    return format("joining {}", {describe_task(target, target.own_name())});
  }

 protected:
  spawned* target_;
};

/// The same, for a wait that may outlast the handle.
class kept_task_end final : public task_end {
 public:
  explicit kept_task_end(spawned& target) : task_end(target), keeper_(target.keep()) {}

  bool start(worker& self) { return !keeper_ || task_end::start(self); }
  bool try_now(worker& self) override { return !keeper_ || task_end::try_now(self); }
  std::string describe() const override {
    return keeper_ ? task_end::describe() : "joining a task that has ended";
  }

 private:
  std::shared_ptr<const void> keeper_;  // Null if the task had ended; `target_` may then be gone.
};

/// The await of a join handle. `Handle` is the handle or a reference to it.
template <class Handle>
class join final : public operation_wrapper<task_end> {
 public:
  static constexpr bool starts_when_cancelled = true;

  explicit join(Handle&& handle)
      : operation_wrapper(task_end(handle.unclaimed_block())),
        handle_(std::forward<Handle>(handle)) {}

  WEFT_HOT bool start(worker& self) {
    if (operation_wrapper::start(self)) return true;
    too_late_ = task->is_cancelled();
    return false;
  }

  bool withdraw(worker& /*self*/) noexcept override {
    interrupted_ = true;
    handle_.cancel();
    return false;
  }

  std::int16_t outcome() noexcept {
    if (too_late_ && handle_.block_->end == task_block::ending::normal) return aborted;
    if (handle_.block_->end != task_block::ending::cancelled) return 0;
    return interrupted_ || task->is_cancelled() ? aborted : ECANCELED;
  }

  decltype(auto) value() { return handle_.take(); }

 private:
  Handle handle_;
  bool interrupted_ = false;
  bool too_late_ = false;  // The caller was cancelled before the await, and the task had not ended.
};

}  // namespace detail

/// A spawned task's result, and the means to cancel it.
///
/// `co_await handle` gives the result or rethrows the exception, once. It fails with
/// `std::errc::operation_canceled` if the task ended by cancellation. Cancelling the await cancels
/// the task and waits for it. Dropping a handle from `spawn` cancels the task without waiting;
/// dropping one from `scope::spawn` does nothing.
template <class T = void>
class join_handle {
 public:
  using value_type = T;

  join_handle() = default;
  /// For the library.
  WEFT_HOT join_handle(detail::spawned_with<T>& block, bool cancel_on_drop) noexcept
      : block_(&block), cancel_on_drop_(cancel_on_drop) {}
  WEFT_HOT join_handle(join_handle&& other) noexcept
      : block_(std::exchange(other.block_, nullptr)),
        cancel_on_drop_(other.cancel_on_drop_),
        taken_(other.taken_) {}
  join_handle& operator=(join_handle other) noexcept {
    std::swap(block_, other.block_);
    std::swap(cancel_on_drop_, other.cancel_on_drop_);
    std::swap(taken_, other.taken_);
    return *this;
  }
  WEFT_HOT ~join_handle() {
    if (cancel_on_drop_ && !taken_) cancel();
    detach();
  }

  /// False once it has been detached or moved from.
  explicit operator bool() const noexcept { return block_ != nullptr; }

  /// Asks the task to end, and does not wait. Any thread.
  void cancel() const noexcept {
    if (block_ != nullptr) block_->cancel();
  }

  /// Lets the task run on by itself. Its exception then goes to `options::on_unhandled`.
  WEFT_HOT void detach() noexcept {
    if (block_ != nullptr)
      std::exchange(block_, nullptr)->release(detail::current_worker(), taken_);
  }

  /// Whether the task has ended. Any thread.
  bool done() const { return block().done(); }

  /// Waits for the task's end without taking the result. A `select` arm. Cancelling it leaves the
  /// task running. The handle may be awaited, dropped or detached meanwhile.
  [[nodiscard("await it")]] detail::kept_task_end finished() const {
    return detail::kept_task_end(block());
  }

  /// As `co_await`, but blocks a plain thread. Throws `std::logic_error` on a worker.
  T get() {
    unclaimed_block().block_until_done();
    if (block_->end == detail::task_block::ending::cancelled)
      detail::throw_errno(ECANCELED, detail::task_end::describe_for(*block_));
    return take();
  }

  /// For the library.
  detail::spawned& borrowed_block() const { return block(); }
  detail::task_end borrowed_end() const { return detail::task_end(block()); }
  auto as_operation() & { return detail::join<join_handle&>(*this); }
  auto as_operation() && { return detail::join<join_handle>(std::move(*this)); }

 private:
  template <class>
  friend class detail::join;

  detail::spawned& block() const {
    if (block_ == nullptr) detail::misuse("this join handle has been detached or moved from");
    return *block_;
  }

  detail::spawned& unclaimed_block() const {
    if (taken_) detail::misuse("a join handle's result can be taken only once");
    return block();
  }

  WEFT_HOT T take() {
    unclaimed_block();
    taken_ = true;
    if (block_->end == detail::task_block::ending::failed) std::rethrow_exception(block_->error);
    return block_->result.take();
  }

  detail::spawned_with<T>* block_ = nullptr;
  bool cancel_on_drop_ = false;
  bool taken_ = false;
};

namespace detail {

template <class Bound>
[[gnu::noinline]] spawned_work<Bound>& spawn_with_care(worker* self, pool& home, family& members,
                                                       const task_block* guardian,
                                                       const spawn_options* options, Bound work) {
  auto* block = new (self) spawned_work<Bound>(self, std::move(work));
  block->launch(self, home, members, guardian, options);
  return *block;
}

/// Starts work in `members`, which is either a root family or that of the scope with this body.
template <bool Root, class Bound>
WEFT_HOT join_handle<result_of<Bound>> spawn_into(worker* self, pool& home, family& members,
                                                  const task_block* body,
                                                  const spawn_options* options, Bound work) {
  if (!Root && body == nullptr) __builtin_unreachable();
  if (self == nullptr || options != nullptr || !spawned::is_plain(*self, home, body)) [[unlikely]]
    return {spawn_with_care(self, home, members, body, options, std::move(work)), Root};
  auto* block = new (self) spawned_work<Bound>(self, std::move(work));
  block->launch_plainly(*self, members);
  return {*block, Root};
}

/// Keeps the overloads without options away from calls with them.
template <class T>
concept not_options = !std::is_same_v<std::remove_cvref_t<T>, spawn_options>;

}  // namespace detail
}  // namespace weft
