#pragma once

// The free frames that a pool's workers share. Tasks that start on one worker and end on another
// would otherwise each cost a `malloc` and a `free` that contend for one arena.
//
// It always has a little room. A size that it has had to refuse, and is then asked for in vain,
// gets more: the program works in bursts, each of which would pay for `malloc` and for fresh pages.
// That room goes when it has not been needed for a while, or the pool falls asleep.

#include <algorithm>
#include <array>
#include <cstddef>
#include <mutex>
#include <utility>
#include <weft/detail/base/published.hpp>
#include <weft/detail/sched/frame_sizes.hpp>
#include <weft/detail/sched/frame_stack.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

/// For any thread. It never waits, not even in the child of a `fork`: when it is busy, it declines.
class frame_depot : immovable {
 public:
  /// Takes `piece`, and with it a batch from a cache's full bin. False if there is no room.
  bool deposit(std::size_t index, void* piece, frame_stack& from) noexcept {
    bin& to = bins_[index];
    if (room_in(index) == 0) {
      if (!to.refused) to.refused = true;
      return false;
    }
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    const std::size_t room = room_in(index);
    const std::size_t batch = std::min({tuning::depot_batch, from.size() / 2 + 1, room});
    if (batch == 0 || !to.pieces.make_room(batch, to.count + room)) return false;
    from.move_to(to.pieces, batch - 1);
    to.pieces.push(piece);
    recount(index);
    return true;
  }

  /// Gives a piece or null, and with it a batch to a cache's empty bin that may hold `limit`.
  void* withdraw(std::size_t index, frame_stack& to, std::size_t limit) noexcept {
    bin& from = bins_[index];
    if (from.count == 0 && !from.refused) return nullptr;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return nullptr;
    if (from.pieces.empty()) {
      if (from.refused) widen(index);
      return nullptr;
    }
    void* first = from.pieces.pop();
    const std::size_t batch = std::min({tuning::depot_batch, from.pieces.size(), limit});
    if (to.make_room(batch, limit)) from.pieces.move_to(to, batch);
    for (void* piece : to.pieces()) __builtin_prefetch(piece, 1);  // They are in no near cache.
    recount(index);
    if (from.count <= usual_limit(index)) from.needed = true;
    return first;
  }

  /// Takes back the room that bursts have earned: all of it if `time` is `never`, and otherwise
  /// what they have ceased to need. Frees a batch of the pieces of those sizes; true if more may be
  /// left.
  bool shed(nanoseconds time) noexcept {
    if (!widened_) return false;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return true;
    std::size_t allowed = tuning::shed_bytes;
    const bool review = time >= review_at_;
    if (review) review_at_ = time == never ? 0 : time + tuning::burst_memory;
    bool widened = false;
    for (std::size_t index = 0; index < frame_sizes::bins; ++index) {
      bin& each = bins_[index];
      if (review && (!std::exchange(each.needed, false) || time == never)) each.earned = 0;
      if (each.widened && each.earned == 0) {
        for (; is_overfull(index) && allowed > 0; recount(index)) {
          ::operator delete(each.pieces.pop());
          allowed -= std::min(allowed, frame_sizes::size_of(index));
        }
        each.widened = is_overfull(index);
        if (!each.widened) each.pieces.tighten();
      }
      widened = widened || each.widened;
    }
    widened_ = widened;
    return allowed == 0;
  }

  /// How many pieces of a size it holds.
  std::size_t count(std::size_t index) const noexcept { return bins_[index].count; }

 private:
  /// What is published is also read without the lock, to save taking it in vain.
  struct bin {
    frame_stack pieces;
    published<std::size_t> count;
    published<std::size_t> earned;  // Its limit, if that is above the usual one.
    bool widened = false;           // Stays until it is within the usual caps again.
    bool needed = false;            // Since the last review, it was emptied or nearly so.
    published<bool> refused;        // Only a hint, which any thread may set.
  };

  static constexpr std::size_t usual_limit(std::size_t index) noexcept {
    return std::min(tuning::depot_pieces, tuning::depot_bytes / 2 / frame_sizes::size_of(index));
  }

  bool is_overfull(std::size_t index) const noexcept {
    return bins_[index].count > (bytes_ > tuning::depot_bytes ? 0 : usual_limit(index));
  }

  /// In pieces.
  std::size_t room_in(std::size_t index) const noexcept {
    const auto room = [&](std::size_t pieces, std::size_t all_bytes) {
      return std::min(
          pieces - std::min<std::size_t>(pieces, bins_[index].count),
          (all_bytes - std::min<std::size_t>(all_bytes, bytes_)) / frame_sizes::size_of(index));
    };
    return std::max(room(usual_limit(index), tuning::depot_bytes),
                    room(bins_[index].earned, tuning::burst_bytes));
  }

  void widen(std::size_t index) noexcept {
    bin& wanted = bins_[index];
    const std::size_t limit = std::max<std::size_t>({usual_limit(index), wanted.earned, 1});
    wanted.earned = std::min(limit * 4, tuning::burst_pieces);
    wanted.widened = wanted.needed = true;
    wanted.refused = false;
    widened_ = true;
  }

  void recount(std::size_t index) noexcept {
    bin& changed = bins_[index];
    bytes_ += (changed.pieces.size() - changed.count) * frame_sizes::size_of(index);
    changed.count = changed.pieces.size();
  }

  std::mutex mutex_;
  published<std::size_t> bytes_;
  published<bool> widened_;  // Whether `shed` has anything to do.
  nanoseconds review_at_ = 0;
  std::array<bin, frame_sizes::bins> bins_{};
};

}  // namespace weft::detail
