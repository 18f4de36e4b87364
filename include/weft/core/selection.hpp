#pragma once

// How a select makes exactly one of its arms happen.
//
// It first tries the arms one by one. If none is ready it registers them one by one, and from then
// on a waker must claim the task before it moves any data, so only one can. An arm that turns out
// to be ready while the others register is not carried out there, as that would need two claims at
// once. The select claims itself instead, unregisters and starts again.
//
// Rejected: locking all arms together, as Go does. A biased lock is a worker lock, which cannot
// nest, and sockets have no lock that the kernel would respect.

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <weft/core/selectable.hpp>

namespace weft::detail {

/// The part of a select that does not depend on the arms' types.
class selection : public operation {
 public:
  static constexpr bool has_alarm = true;

  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  timer* alarm() noexcept override { return timed_ != nullptr ? timed_->alarm() : nullptr; }
  WEFT_INLINE std::string describe() const override;

  std::int16_t outcome() noexcept {
    if (winner_ != nullptr) return winner_->status;
    return interrupted_ && !error_ ? aborted : 0;
  }

 protected:
  explicit selection(bool fair) noexcept : fair_(fair) {}
  selection(selection&&) = default;
  ~selection() = default;

  /// True if the arm has happened, and so has won.
  template <class Arm>
  WEFT_HOT bool try_arm(worker& self, Arm& arm) {
    arm.task = task;
    if (!arm.try_now(self)) return false;
    winner_ = &arm;
    return true;
  }

  /// Implements `start`, after the first `tried` arms have failed. It may reorder `arms`. With
  /// `may_pass`, it is over at once.
  WEFT_HOT bool begin(worker& self, std::span<selectable*> arms, bool may_pass,
                      std::size_t tried = 0) {
    arms_ = arms;
    return try_each(self, tried) || may_pass || wait_for_any(self);
  }

  /// The first step of `value`. Null if the select passed.
  WEFT_HOT selectable* winner() const {
    if (error_) [[unlikely]]
      std::rethrow_exception(error_);
    return winner_;
  }

 private:
  WEFT_HOT bool try_each(worker& self, std::size_t first = 0) {
    for (std::size_t index = first; index < arms_.size(); ++index) {
      // A shuffle, not a random start: that would favour the first of two ready neighbours.
      const auto left = static_cast<std::uint32_t>(arms_.size() - index);
      if (fair_) std::swap(arms_[index], arms_[index + self.random.below(left)]);
      if (try_arm(self, *arms_[index])) return true;
    }
    return false;
  }

  /// Each of these gives true if the select is over, and false if the task will be woken.
  bool wait_for_any(worker& self);
  bool conclude(worker& self);

  /// False if the task will be woken before the rest can be unregistered.
  bool delist_all(worker& self) noexcept;

  std::span<selectable*> arms_;
  std::size_t enlisted_ = 0;
  selectable* winner_ = nullptr;
  selectable* timed_ = nullptr;  // The arm with the earliest alarm.
  std::exception_ptr error_;
  bool fair_;
  bool interrupted_ = false;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/core/selection.ipp>
#endif
