#pragma once

// A broadcast keeps its latest values, numbered in order, and each subscriber keeps the number of
// the one it wants next. A send wakes all waiters, and each takes its value by itself.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <weft/detail/base/ring_buffer.hpp>
#include <weft/detail/base/slot.hpp>
#include <weft/sync/channel.hpp>
#include <weft/sync/waitable.hpp>

namespace weft::detail {

template <class T>
struct broadcast_state : waitable {
  /// A value whose copying or destruction runs code is shared, so neither happens under the lock.
  static constexpr bool shares = !std::is_trivially_copyable_v<T>;
  using cell = std::conditional_t<shares, std::shared_ptr<const T>, T>;

  explicit broadcast_state(std::size_t limit) noexcept : capacity(limit) {}

  send_status publish(cell&& value) {
    slot<cell> evicted;
    guard held = hold();
    if (closed) return send_status::closed;
    if (kept.size() == capacity) {
      evicted.emplace(std::move(kept[0]));
      kept.pop();
      ++oldest;
    }
    kept.push(std::move(value));
    waiters.wake_all(held);
    return send_status::sent;
  }

  void close() noexcept {
    guard held = hold();
    closed = true;
    waiters.wake_all(held);
  }

  std::uint64_t end() const noexcept { return oldest + kept.size(); }

  ring_buffer<cell> kept;
  std::uint64_t oldest = 0;  // The number of `kept[0]`.
  const std::size_t capacity;
  bool closed = false;
};

/// Where a subscriber stands, under its broadcast's lock.
struct broadcast_position {
  std::uint64_t next = 0;
  std::uint64_t missed = 0;
};

template <class T>
class broadcast_receive final
    : public waitable_operation<broadcast_receive<T>, broadcast_state<T>> {
  using state = broadcast_state<T>;

 public:
  static constexpr const char* action = "recv on broadcast";

  broadcast_receive(state& source, broadcast_position& position) noexcept
      : waitable_operation<broadcast_receive, state>(source), position_(&position) {
    this->on_wake = resumption::retry;
  }

  bool is_ready() const noexcept {
    return this->state_->closed || position_->next < this->state_->end();
  }

  bool complete(guard& /*held*/) noexcept {
    state& source = *this->state_;
    if (position_->next < source.oldest) {
      position_->missed += source.oldest - std::exchange(position_->next, source.oldest);
      this->status = status_of(errc::lagged);
    } else if (position_->next < source.end()) {
      received_.emplace(source.kept[position_->next++ - source.oldest]);
    } else {
      return source.closed;
    }
    return true;
  }

  bool retry(worker& self) noexcept override { return this->start(self); }
  bool confirm(worker& self) noexcept override { return this->try_from(&self); }

  std::optional<T> value() {
    if (!received_) return std::nullopt;
    if constexpr (state::shares) {
      return std::optional<T>(std::in_place, *received_.take());
    } else {
      return std::optional<T>(std::in_place, *received_);
    }
  }

 private:
  broadcast_position* position_;
  slot<typename state::cell> received_;
};

}  // namespace weft::detail
