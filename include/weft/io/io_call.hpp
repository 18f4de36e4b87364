#pragma once

// One system call on a descriptor, carried through to its result on any backend.
//
// It goes to the ring if the descriptor's transport says so and there is a ring. Otherwise, and
// after `EAGAIN`, it is made directly, with a poll before each further try. Only a completion ends
// it: a cancel merely asks, and loses to a call that has already had its effect.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <weft/core/blocking_pool.hpp>
#include <weft/core/selectable.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/io/descriptor_state.hpp>

namespace weft::detail {

/// A member of an operation. Functions that give a `bool` give true once the call is over, and
/// false if `waiter` will be woken to `resume` it. It may move only before its first use.
class io_call : descriptor_user {
 public:
  explicit io_call(descriptor_state& target) noexcept : target_(target) {}
  io_call(io_call&& other) noexcept
      : descriptor_user(other), target_(other.target_), kind_(other.kind_), flags_(other.flags_) {}
  ~io_call() {
    if (referenced_) target_.drop_reference(current_worker());
  }

  /// Says which call to make, in the terms of `io_request`.
  void aim(io_kind kind, int flags, const void* data = nullptr, std::size_t size = 0,
           std::uint64_t offset = io_request::current_position) noexcept {
    kind_ = kind;
    flags_ = flags;
    request.data = const_cast<void*>(data);
    request.size = static_cast<std::uint32_t>(std::min(size, largest_transfer));
    advances_ = target_.kind == transport::file && offset == io_request::current_position;
    request.offset = advances_ ? target_.position.get() : offset;
  }

  descriptor_state& target() const noexcept { return target_; }

  /// Once it is over: a `wait::status`, and if that is 0, what the system call gave.
  std::int16_t status() const noexcept { return status_; }
  std::size_t count() const noexcept { return static_cast<std::size_t>(request.result); }

  /// Makes the number safe to use until `leave`. False, with `status` set, if it is closed.
  bool enter(worker* self) noexcept;
  bool enter(const guard& held) noexcept;

  /// Keeps the descriptor's state alive, to name it in an error or to try again.
  void refer(const guard& /*held*/) noexcept {
    if (!std::exchange(referenced_, true)) ++target_.references;
  }

  /// Follows the last call. With `for_good`, `target` may not be used again.
  void leave(worker* self, bool for_good) noexcept;
  /// The same under the lock. True if the caller must then call `give_back`.
  [[nodiscard]] bool leave(const guard& held, bool for_good) noexcept;

  /// Whether it is a receive that had better not be tried at once.
  bool expects_nothing_yet(const worker& self) const noexcept;

  /// `expect_wait` skips a first try that would probably be futile.
  bool begin(worker& self, wait& waiter, bool expect_wait) noexcept;
  bool resume(worker& self) noexcept;

  /// Asks a call that is under way, and any later one, to end with `aborted`.
  void interrupt(worker& self) noexcept;
  /// Between calls: lets the next one go ahead after all.
  void forget_interrupt() noexcept { interrupted_ = false; }

  /// Makes the call directly. False, and nothing will follow, if it would have to wait.
  bool try_directly(worker& self) noexcept;

  /// After `enter`: queues `work`, which uses the number, for a blocking thread. Gives 0 or an
  /// error number. A close takes it back if it can, and wakes `waiter`.
  int delegate(worker& self, blocking_job& work, wait& waiter) noexcept;
  /// Takes that job back. False if its waiter will be woken.
  bool recall(worker& self) noexcept;
  bool was_recalled() const noexcept { return request.result == -ECANCELED; }

  /// Waits for readiness alone, for a select.
  bool watch(worker& self, wait& waiter) noexcept;
  selectable::removal unwatch(worker& self) noexcept;

 private:
  static constexpr std::size_t largest_transfer = 0x7ffff000;  // The kernel's, and it fits an int.
  // A worker copies this much from the page cache in about the time of a trip to another thread.
  static constexpr std::size_t largest_cached_read = 262144;

  bool uses_ring(const worker& self) const noexcept;
  bool uses_thread(const worker& self) const noexcept;
  /// True if the page cache has answered, which is cheaper than either the ring or a thread.
  bool read_cached(worker& self) noexcept;
  bool offload(worker& self) noexcept;
  bool submit(worker& self, bool as_poll) noexcept;
  int perform() noexcept;
  /// The same, and it keeps the target's `edges` up to date.
  int perform_on(const worker& self) noexcept;
  bool is_short(int result) const noexcept {
    return result > 0 && static_cast<std::uint32_t>(result) < request.size;
  }
  bool conclude(int result) noexcept;

  descriptor_state& target_;
  std::unique_ptr<blocking_job> job_;  // The latest that was offloaded.
  io_kind kind_ = io_kind::poll;  // `request` has these two only while it is not a poll for them.
  int flags_ = 0;
  std::int16_t status_ = 0;
  bool entered_ = false;
  bool referenced_ = false;
  bool interrupted_ = false;
  bool advances_ = false;  // Whether it moves the target's `position`.
};

/// Gives `action(fd)`, a result with errors negated, while the number is safe from a close on
/// another thread. Throws `std::system_error`, which names `what` and the descriptor.
template <class Action>
int with_number(descriptor_state& target, const char* what, Action action) {
  io_call call(target);
  worker* self = current_worker();
  if (!call.enter(self)) throw_error(errc::closed, what + (' ' + target.name()));
  const int result = action(target.fd);
  call.leave(self, result >= 0);
  if (result >= 0) return result;
  throw_errno(-result, what + (' ' + target.name()));
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/io/io_call.ipp>
#endif
