#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/core/failure.hpp>
#include <weft/core/move.hpp>
#include <weft/sync/channel_batch.hpp>
#include <weft/sync/channel_operations.hpp>

namespace weft {

/// The capacity of a channel whose sends never wait.
inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

/// How a send that does not wait has ended.
enum class send_status : std::uint8_t { sent, full, closed };

namespace detail {

/// What a channel and its ends have in common. `Sends` and `Receives` say which calls exist.
template <class T, bool Sends, bool Receives>
class channel_handle {
  static_assert(std::is_object_v<T> && std::is_move_constructible_v<T>,
                "weft: a channel's values must be movable objects");

 public:
  using value_type = T;

  /// Waits until the value is in the buffer or with a receiver. Fails with `errc::closed`. An
  /// rvalue is moved from only if it was sent, so it must live until then. A `select` arm. When
  /// cancelled, nothing was sent.
  [[nodiscard("await it")]] WEFT_HOT auto send(T&& value) const
    requires Sends
  {
    refuse_unsafe_temporaries<T>();
    // A copy cannot dangle if the operation is stored, as for `select_range`.
    if constexpr (std::is_trivially_copyable_v<T> && sizeof(T) <= cache_line) {
      return send_copy_operation<T>(state(), std::move(value));
    } else {
      return final_arm<send_operation<T>>(state(), std::addressof(value));
    }
  }

  [[nodiscard("await it")]] WEFT_HOT auto send(const T& value) const
    requires Sends
  {
    return send_copy_operation<T>(state(), value);
  }

  /// A conversion's result is a temporary that the caller cannot see, so the operation owns it.
  template <std::convertible_to<T> Other>
    requires(Sends && !std::derived_from<std::remove_cvref_t<Other>, T> &&
             !std::same_as<std::remove_cvref_t<Other>, T> && !std::is_scalar_v<T> &&
             !is_moved<std::remove_cvref_t<Other>>)
  [[nodiscard("await it")]] auto send(Other&& value) const {
    refuse_unsafe_temporaries<Other>();
    return send_copy_operation<T>(state(), std::forward<Other>(value));
  }

  template <std::same_as<T> Named>
  [[nodiscard("await it")]] auto send(moved<Named> value) const
    requires Sends
  {
    return final_arm<send_operation<T>>(state(), std::addressof(value.name));
  }

  /// Sends if that needs no waiting. An rvalue is moved from only if it was sent. Any thread.
  send_status try_send(T&& value) const
    requires Sends
  {
    send_operation<T> sending(state(), std::addressof(value));
    if (!sending.try_from(current_worker())) return send_status::full;
    return sending.status == 0 ? send_status::sent : send_status::closed;
  }

  send_status try_send(const T& value) const
    requires Sends
  {
    return try_send(T(value));
  }

  /// Waits for a value. Gives nothing once the channel is closed and drained, or then fails with
  /// `errc::broken` if a sender went by an exception. A `select` arm. When cancelled, nothing was
  /// taken.
  [[nodiscard("await it")]] WEFT_HOT final_arm<receive_operation<T>> recv() const
    requires Receives
  {
    return final_arm<receive_operation<T>>(state());
  }

  /// Waits for a value, appends it and what else is there to `batch`, up to `limit` values, and
  /// gives their number. Gives 0, or fails, where `recv` would give nothing, or fail. Throws
  /// `std::logic_error` if `limit` is 0. A `select` arm. When cancelled, nothing was taken.
  [[nodiscard("await it")]] batch_operation<T> recv_many(std::vector<T>& batch,
                                                         std::size_t limit) const
    requires Receives
  {
    return batch_operation<T>(state(), batch, 1, limit);
  }

  /// The same, but goes on gathering until it has `limit` values, the channel ends or the deadline
  /// passes, so it also gives 0 if nothing came in time. Not a `select` arm. A cancel makes it give
  /// what it has, if that is anything.
  template <class Duration>
  [[nodiscard("await it")]] timed_batch_operation<T> recv_many(std::vector<T>& batch,
                                                               std::size_t limit,
                                                               steady_time<Duration> deadline) const
    requires Receives
  {
    return timed_batch_operation<T>(expiry(deadline), state(), batch, limit);
  }

  template <class Rep, class Period>
  [[nodiscard("await it")]] timed_batch_operation<T> recv_many(
      std::vector<T>& batch, std::size_t limit, std::chrono::duration<Rep, Period> span) const
    requires Receives
  {
    return timed_batch_operation<T>(expiry(span), state(), batch, limit);
  }

  /// Gives a value if one is there. Any thread.
  std::optional<T> try_recv() const
    requires Receives
  {
    receive_operation<T> receiving(state());
    receiving.try_from(current_worker());
    return receiving.value();
  }

  /// Makes all sends fail, waiting ones too. What is buffered can still be received. Any thread.
  void close() const {
    guard held = lock();
    state_->close(held);
  }

  /// Snapshots, which may be out of date at once. Any thread.
  bool closed() const {
    const guard held = lock();
    return state_->closed;
  }
  std::size_t size() const {
    const guard held = lock();
    state_->settle(held.self());
    return state_->buffer.size();
  }

  /// As it was given to the constructor.
  std::size_t capacity() const { return state().capacity; }

 protected:
  channel_handle() = default;
  explicit channel_handle(std::shared_ptr<channel_state<T>> state) noexcept
      : state_(std::move(state)) {}

  WEFT_HOT channel_state<T>& state() const {
    if (!state_) [[unlikely]]
      misuse("this channel, or end of a channel, has been moved from");
    return *state_;
  }

  guard lock() const { return {state().lock, current_worker(), moves_simply<T>}; }

  std::shared_ptr<channel_state<T>> state_;
};

/// A counted end of a channel. When the last end of either kind goes, the channel closes.
template <class T, bool Sends>
class channel_end : public channel_handle<T, Sends, !Sends> {
 public:
  channel_end() = default;
  /// For the library.
  explicit channel_end(std::shared_ptr<channel_state<T>> shared)
      : channel_handle<T, Sends, !Sends>(std::move(shared)) {
    const guard held = this->lock();
    ++count();
  }
  channel_end(channel_end&&) noexcept = default;
  channel_end& operator=(channel_end other) noexcept {
    std::swap(this->state_, other.state_);
    return *this;
  }
  ~channel_end() {
    if (!this->state_) return;
    const bool failed = Sends && dying_by_exception();
    guard held = this->lock();
    if (failed) this->state_->sender_failed = true;
    if (--count() == 0) this->state_->close(held);
  }

  /// Another end of the same kind.
  channel_end clone() const { return channel_end(this->state_); }

 private:
  std::uint32_t& count() const noexcept {
    return Sends ? this->state_->sender_ends : this->state_->receiver_ends;
  }
};

}  // namespace detail

/// The sending end of a channel: move-only, with `clone()`. When the last one goes the channel
/// closes, and if any went by an exception, `recv` drains and then fails with `errc::broken`.
template <class T>
using sender = detail::channel_end<T, true>;

/// The receiving end of a channel: move-only, with `clone()`. When the last one goes, sends fail.
template <class T>
using receiver = detail::channel_end<T, false>;

/// A first-in, first-out queue between any tasks and threads. Copies are handles to one channel.
template <class T>
class channel : public detail::channel_handle<T, true, true> {
 public:
  /// With a capacity of 0, a send waits for its receiver. Memory is taken only as it fills.
  explicit channel(std::size_t limit = 0)
      : detail::channel_handle<T, true, true>(std::make_shared<detail::channel_state<T>>(limit)) {}

  /// Counted ends. Make all that you need before the first can go.
  weft::sender<T> sender() const { return weft::sender<T>(this->state_); }
  weft::receiver<T> receiver() const { return weft::receiver<T>(this->state_); }
};

}  // namespace weft
