#pragma once

// Deadlines that are sorted only as they come near, as most are removed long before.
//
// A deadline is read as a number with digits of 64. It lies in the bucket of the highest digit in
// which it differs from `base_`, a recent time. When a bucket's earliest deadline has come, that
// becomes the base, and its nodes fall to lower digits. Those of the present moment are in a heap,
// so the order is exact. Nothing allocates, so arming a timer cannot fail.
//
// Rejected: the heap alone. It takes a dozen cache misses to remove one of a million timers.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <weft/detail/base/heap.hpp>
#include <weft/detail/base/list.hpp>

namespace weft::detail {

class timer_wheel {
 public:
  /// No deadline is earlier. It may be that of a node that has been removed.
  nanoseconds earliest() const noexcept {
    if (const heap_node* first = present_.top()) return first->deadline;
    const unsigned index = first_bucket();
    return index != none ? buckets_[index].earliest : never;
  }

  void insert(heap_node& node) noexcept {
    // Timeouts of one length go to one bucket, and then nothing here waits for the clock's answer.
    if (!holds_neighbours_of(recent_, node.deadline)) [[unlikely]] {
      const unsigned index = bucket_of(node.deadline);
      if (index == none) {
        node.bucket = none;
        return present_.insert(node);
      }
      recent_ = static_cast<std::uint16_t>(index);
      if (buckets_[index].nodes.empty()) buckets_[index].earliest = node.deadline;
      occupied_[index / radix] |= std::uint64_t{1} << index % radix;
    }
    bucket& home = buckets_[node.bucket = recent_];
    if (node.deadline < home.earliest) [[unlikely]]
      home.earliest = node.deadline;
    home.nodes.push_back(node);
  }

  void remove(heap_node& node) noexcept {
    const unsigned index = node.bucket;
    if (index == none) [[unlikely]]
      return present_.remove(node);
    buckets_[index].nodes.remove(node);
    if (buckets_[index].nodes.empty()) vacate(index);
  }

  /// The node with the earliest deadline, if that is not after `time`. It stays in the wheel.
  heap_node* first_due(nanoseconds time) noexcept {
    while (present_.top() == nullptr) {
      const unsigned index = first_bucket();
      if (index != none && buckets_[index].earliest <= time) {
        spill(index);
      } else {
        // A stale base would put all new deadlines in one coarse bucket.
        if (time > base_ && (index == none || bucket_of(time) != index)) base_ = time;
        return nullptr;
      }
    }
    return present_.top()->deadline <= time ? present_.top() : nullptr;
  }

 private:
  static constexpr unsigned moment_bits = 16;  // The lowest digit counts moments of 66 us.
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned radix = 1U << digit_bits;
  static constexpr unsigned digits = (63 - moment_bits + digit_bits - 1) / digit_bits;
  static constexpr unsigned none = digits * radix;

  struct bucket {
    list<heap_node, &heap_node::sibling, &heap_node::back> nodes;
    nanoseconds earliest = never;
  };

  bool holds_neighbours_of(unsigned index, nanoseconds deadline) const noexcept {
    const unsigned lower_bits = moment_bits + index / radix * digit_bits;
    return !buckets_[index].nodes.empty() &&
           (deadline ^ buckets_[index].earliest) >> lower_bits == 0;
  }

  unsigned bucket_of(nanoseconds deadline) const noexcept {
    const nanoseconds moment = deadline >> moment_bits;
    const nanoseconds base = base_ >> moment_bits;
    if (moment <= base) return none;
    const auto bit =
        static_cast<unsigned>(63 - std::countl_zero(static_cast<std::uint64_t>(moment ^ base)));
    const unsigned digit = bit / digit_bits;
    return digit * radix + static_cast<unsigned>(moment >> digit * digit_bits) % radix;
  }

  unsigned first_bucket() const noexcept {
    for (unsigned digit = 0; digit < digits; ++digit)
      if (occupied_[digit] != 0)
        return digit * radix + static_cast<unsigned>(std::countr_zero(occupied_[digit]));
    return none;
  }

  void vacate(unsigned index) noexcept {
    occupied_[index / radix] &= ~(std::uint64_t{1} << index % radix);
  }

  [[gnu::noinline]] void spill(unsigned index) noexcept {
    base_ = buckets_[index].earliest;
    vacate(index);
    auto nodes = std::move(buckets_[index].nodes);
    while (heap_node* node = nodes.pop_front()) insert(*node);
  }

  nanoseconds base_ = 0;
  std::uint16_t recent_ = 0;  // The bucket of the latest insertion.
  deadline_heap present_;
  std::array<std::uint64_t, digits> occupied_{};
  std::array<bucket, none> buckets_;
};

}  // namespace weft::detail
