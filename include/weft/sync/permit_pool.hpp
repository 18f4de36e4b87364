#pragma once

// The state of a semaphore, and of a shared mutex, whose writers ask for every permit.
//
// Requests are served strictly in order, so a stream of small ones cannot starve a large one.
// Whoever releases hands the permits over, so a woken task has nothing left to do.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <weft/sync/waitable.hpp>

namespace weft::detail {

/// What a pool sees of a waiter. The count fits into the padding at the end of `wait`, which keeps
/// a parked task's frame in a smaller size class.
struct permit_request : selectable {
  static constexpr std::uint32_t largest = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t count = 0;

  permit_request() = default;
  permit_request(permit_request&&) = default;

 protected:
  ~permit_request() = default;
};

struct permit_pool : waitable {
  explicit permit_pool(std::size_t permits) noexcept : available(permits) {}

  /// Any thread.
  WEFT_HOT void release(std::size_t count) noexcept {
    guard held = hold();
    available += count;
    if (!waiters.empty()) serve(held);
  }

  void serve(guard& held) noexcept {
    while (auto* first = static_cast<permit_request*>(waiters.front())) {
      if (first->count > available) return;
      if (!waiters.take_front()) continue;
      available -= first->count;
      held.wake(*first);
    }
  }

  std::size_t available;
};

/// Takes permits from a `Pool`. `Derived` provides `action` and `value`.
template <class Derived, class Pool = permit_pool>
class permit_operation : public waitable_operation<Derived, Pool, permit_request> {
 public:
  WEFT_HOT bool is_ready() const noexcept {
    return this->state_->waiters.empty() && this->count <= this->state_->available;
  }

  WEFT_HOT bool complete(guard& /*held*/) noexcept {
    if (!is_ready()) return false;
    this->state_->available -= this->count;
    return true;
  }

  void withdrawn(guard& held) noexcept { this->state_->serve(held); }

 private:
  friend Derived;

  WEFT_HOT permit_operation(Pool& pool, std::uint32_t wanted) noexcept
      : waitable_operation<Derived, Pool, permit_request>(pool) {
    this->count = wanted;
  }
  permit_operation(permit_operation&&) = default;
  ~permit_operation() = default;
};

}  // namespace weft::detail
