#pragma once

#include <string>
#include <weft/core/operation.hpp>

namespace weft {

namespace detail {

/// Whether a checkpoint is to yield.
WEFT_HOT bool must_give_way(worker& self) noexcept {
  constexpr std::uint32_t reasons =
      worker_lock::tick | worker_lock::stepped | worker_lock::unsliced;
  if ((self.lock.peek() & reasons) == 0) [[likely]]
    return false;
  return slice_is_spent(self);
}

/// A yield as an operation, for `with_timeout`, `attempt` and their kin.
class yield_operation final : public operation {
 public:
  explicit yield_operation(bool always) noexcept : always_(always) {}

  bool start(worker& self) const noexcept {
    if (always_ || must_give_way(self)) self.budget.set(0);
    return true;
  }
  bool withdraw(worker& /*self*/) noexcept override { return true; }
  std::string describe() const override { return "yield"; }
  void value() const noexcept {}

 private:
  bool always_;
};

template <bool Always>
struct [[nodiscard("await it")]] yield_point {
  class direct_awaiter : public awaiter_base {
   public:
    WEFT_HOT explicit direct_awaiter(frame_link& frame) noexcept : task_(*frame.task) {}

    WEFT_HOT bool await_ready() const noexcept {
      if constexpr (Always) return false;
      return !must_give_way(task_.host());
    }

    WEFT_HOT void await_resume() const {
      if (task_.is_cancelled()) [[unlikely]]
        throw_cancelled();
    }

   private:
    task_block& task_;
  };

  yield_operation as_operation() const noexcept { return yield_operation(Always); }
};

}  // namespace detail

/// Goes behind every task that is ready on this worker, with no system call. Notices cancellation.
WEFT_HOT detail::yield_point<true> yield() noexcept { return {}; }

/// Yields only if the task's time slice is spent, or a group with a better claim is waiting. Cheap
/// enough for an inner loop. Notices cancellation.
WEFT_HOT detail::yield_point<false> checkpoint() noexcept { return {}; }

}  // namespace weft
