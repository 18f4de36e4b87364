#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <weft/sync/broadcast_state.hpp>

namespace weft {

/// One reader's place in a `broadcast`. A copy goes on from the same place by itself. It must stay
/// where it is while a `recv` on it waits.
template <class T>
class subscriber {
 public:
  using value_type = T;

  subscriber() = default;
  /// For the library.
  explicit subscriber(std::shared_ptr<detail::broadcast_state<T>> source) noexcept
      : state_(std::move(source)) {
    const detail::guard held = state_->hold();
    position_.next = state_->end();
  }

  /// Waits for the next value and gives a copy, or nothing once the broadcast is closed and all has
  /// been read. If values were overwritten unread, it fails once with `errc::lagged` and then goes
  /// on from the oldest that is kept. A `select` arm. When cancelled, nothing was taken.
  [[nodiscard("await it")]] detail::broadcast_receive<T> recv() { return {state(), position_}; }

  /// The same, but gives nothing where that would wait. Any thread.
  std::optional<T> try_recv() {
    detail::broadcast_receive<T> receiving = recv();
    receiving.try_from(detail::current_worker());
    if (receiving.status != 0) detail::throw_status(receiving.status, receiving);
    return receiving.value();
  }

  /// How many values all its `errc::lagged` failures have skipped.
  std::uint64_t missed() const {
    const detail::guard held = state().hold();
    return position_.missed;
  }

 private:
  detail::broadcast_state<T>& state() const {
    if (!state_) detail::misuse("this subscriber is empty or has been moved from");
    return *state_;
  }

  std::shared_ptr<detail::broadcast_state<T>> state_;
  detail::broadcast_position position_;
};

/// Sends each value to every subscriber, and never waits for one. Copies are handles to one
/// broadcast, which closes when the last of them goes. Its functions work from any thread.
template <class T>
class broadcast {
  static_assert(std::is_object_v<T> && std::is_copy_constructible_v<T>,
                "weft: a broadcast's values must be copyable; send a std::shared_ptr instead");
  using state = detail::broadcast_state<T>;

 public:
  using value_type = T;
  using subscriber = weft::subscriber<T>;

  /// Keeps the latest `capacity` values, read or not. Throws `std::logic_error` if that is 0.
  explicit broadcast(std::size_t capacity) : owner_(std::make_shared<owner>(capacity)) {
    if (capacity == 0) detail::misuse("a broadcast needs a capacity of at least 1");
  }

  /// Gives `send_status::sent`, even if nobody has subscribed, or `closed`.
  send_status send(T value) const {
    if constexpr (state::shares) {
      return shared()->publish(std::make_shared<const T>(std::move(value)));
    } else {
      return shared()->publish(std::move(value));
    }
  }

  /// A subscriber to what is sent from now on.
  [[nodiscard]] subscriber subscribe() const { return subscriber(shared()); }

  /// Makes sends fail. Subscribers can still read what is kept.
  void close() const { shared()->close(); }

 private:
  struct owner : detail::immovable {
    explicit owner(std::size_t capacity) : shared(std::make_shared<state>(capacity)) {}
    ~owner() { shared->close(); }
    std::shared_ptr<state> shared;
  };

  const std::shared_ptr<state>& shared() const {
    if (!owner_) detail::misuse("this broadcast has been moved from");
    return owner_->shared;
  }

  std::shared_ptr<owner> owner_;
};

}  // namespace weft
