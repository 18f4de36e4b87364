#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <weft/core/work.hpp>

namespace weft::detail {

/// Keeps a spawned task's work. After `put` comes either `drop`, or `start` and then `end`.
template <class Bound>
class stowage {
 public:
  WEFT_HOT void put(task_block& /*block*/, Bound&& work) { work_.construct(std::move(work)); }
  WEFT_HOT void start(task_block& block, result_slot<result_of<Bound>>& result) noexcept {
    start_work(block, *work_, result);
  }
  WEFT_HOT void end() noexcept { work_.destroy(); }
  void drop(task_block& /*block*/) noexcept { end(); }

 private:
  storage<Bound> work_;
};

/// A ready-made task, or a function and a pointer, is needed only until the start, and is just
/// words. It waits in two that the block has no use for until then, and so takes no memory.
template <class Bound>
  requires(spent_by_call<Bound> && sizeof(Bound) <= 2 * sizeof(std::uintptr_t))
class stowage<Bound> {
 public:
  WEFT_HOT void put(task_block& block, Bound&& work) noexcept {
    storage<Bound> moved;
    words bits{};
    std::memcpy(bits.data(), static_cast<void*>(&moved.construct(std::move(work))), sizeof(Bound));
    block.stowed_low = bits[0];
    block.stowed_high = bits[1];
  }

  WEFT_HOT void start(task_block& block, result_slot<result_of<Bound>>& result) noexcept {
    storage<Bound> work;
    start_work(block, fetch(block, work), result);
  }

  WEFT_HOT void end() noexcept {}

  void drop(task_block& block) noexcept {
    storage<Bound> work;
    fetch(block, work);
    work.destroy();
  }

 private:
  using words = std::array<std::uintptr_t, 2>;

  WEFT_HOT static Bound& fetch(const task_block& block, storage<Bound>& place) noexcept {
    const words bits{block.stowed_low, block.stowed_high};
    std::memcpy(static_cast<void*>(&place), bits.data(), sizeof(Bound));
    return *place;
  }
};

}  // namespace weft::detail
