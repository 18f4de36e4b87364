#pragma once

// Receiving many values under one hold of the lock. A batch waits as an ordinary receiver, and
// after each wake takes whatever else has come.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>
#include <weft/sync/channel_operations.hpp>
#include <weft/time/timeout.hpp>

namespace weft::detail {

/// Appends at least `least` and at most `most` values, or what there is when the channel ends.
template <class T>
class batch_operation final : public receive_operation<T> {
 public:
  batch_operation(channel_state<T>& state, std::vector<T>& batch, std::size_t least,
                  std::size_t most)
      : receive_operation<T>(state), batch_(&batch), least_(least), most_(most) {
    if (most == 0) misuse("recv_many needs a limit of at least 1");
    this->on_wake = resumption::retry;
  }

  bool start(worker& self) noexcept {
    guard held(this->lock(), &self, this->may_bias);
    if (gather(held)) return true;
    this->waiters().add(*this);
    return false;
  }

  bool retry(worker& self) noexcept override { return start(self); }

  bool try_now(worker& self) noexcept override {
    guard held(this->lock(), &self, this->may_bias);
    return gather(held);
  }

  bool confirm(worker& self) noexcept override { return try_now(self); }

  /// What has been taken beats a cancel and the channel's end.
  std::int16_t outcome() const noexcept { return count_ > 0 ? 0 : this->status; }

  std::size_t value() const {
    if (error_) std::rethrow_exception(error_);
    return count_;
  }

 private:
  /// True if the batch is over.
  bool gather(guard& held) noexcept {
    const auto append = [this](T&& value) {
      batch_->push_back(std::move(value));
      ++count_;
    };
    try {
      if (this->received_) append(std::move(*this->received_));
      this->received_.reset();
      do {
        make_room();
      } while (count_ < most_ && this->take_one(held, append));
    } catch (...) {
      error_ = std::current_exception();
    }
    // The status may be left from the wake that told of the end.
    this->status = count_ > 0 || error_ ? std::int16_t{0} : this->state_->end_status;
    return count_ >= least_ || error_ || this->state_->closed;
  }

  /// Runs out of memory before a value has been taken, not after.
  void make_room() {
    if (count_ < most_ && batch_->size() == batch_->capacity())
      batch_->reserve(std::max<std::size_t>(batch_->size() * 2, 1));
  }

  std::vector<T>* batch_;
  std::size_t least_;
  std::size_t most_;
  std::size_t count_ = 0;
  std::exception_ptr error_;
};

/// A batch for which its own deadline is an end, not a failure.
template <class T>
class timed_batch_operation final : public operation_wrapper<timed<batch_operation<T>>> {
  using inner = timed<batch_operation<T>>;

 public:
  timed_batch_operation(expiry end, channel_state<T>& state, std::vector<T>& batch,
                        std::size_t limit)
      : operation_wrapper<inner>(inner(end, batch_operation<T>(state, batch, limit, limit))) {}

  std::int16_t outcome() noexcept {
    const std::int16_t ended = this->inner_.outcome();
    return ended == status_of(errc::deadline) ? std::int16_t{0} : ended;
  }
};

}  // namespace weft::detail
