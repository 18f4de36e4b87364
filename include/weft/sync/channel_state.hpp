#pragma once

// A channel's buffer and its waiters. Receivers wait only while the buffer is empty, and senders
// only while it is full.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/core/selectable.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/base/ring_buffer.hpp>
#include <weft/detail/sched/idle.hpp>
#include <weft/sync/channel_outlet.hpp>

namespace weft {

/// Whether moving a `T`, and destroying what is left behind, runs no code that could block or call
/// the library. Channels of such values need no atomic instruction while one worker uses them.
/// Programs may specialise it.
template <class T>
inline constexpr bool moves_simply =
    std::is_trivially_move_constructible_v<T> && std::is_trivially_destructible_v<T>;
template <class Char>
inline constexpr bool moves_simply<std::basic_string<Char>> = true;
template <class T>
inline constexpr bool moves_simply<std::vector<T>> = true;
template <class T>
inline constexpr bool moves_simply<std::unique_ptr<T>> = true;
template <class T>
inline constexpr bool moves_simply<std::shared_ptr<T>> = true;
template <class T>
inline constexpr bool moves_simply<std::optional<T>> = moves_simply<T>;
template <class First, class Second>
inline constexpr bool moves_simply<std::pair<First, Second>> =
    moves_simply<First> && moves_simply<Second>;

namespace detail {

/// The part of a channel that does not depend on the type of its values.
struct alignas(cache_line) channel_core : immovable {
  explicit channel_core(std::size_t limit) noexcept : capacity(limit) {}
  ~channel_core() {
    if (!senders.empty() || !receivers.empty())
      fatal("a channel was destroyed while a task waited on it; give the task its own copy");
  }

  void close(guard& held) noexcept {
    if (std::exchange(closed, true)) return;
    end_status = sender_failed ? status_of(errc::broken) : std::int16_t{0};
    senders.wake_all(held, status_of(errc::closed));
    receivers.wake_all(held, end_status);
  }

  std::string describe(const char* action) const { return format("{} channel {}", {action, this}); }

  bool sender_failed = false;
  std::int16_t end_status = 0;  // What a receiver gets once it is closed and drained.
  std::uint32_t sender_ends = 0;
  std::uint32_t receiver_ends = 0;

  // With the buffer that follows, these fill one cache line: all that a hand-off has to fetch.
  alignas(cache_line) [[no_unique_address]] adaptive_lock lock;
  bool closed = false;
  waiter_list senders;
  waiter_list receivers;
  const std::size_t capacity;
};

template <class T>
struct channel_state : channel_core {
  static constexpr bool lends = moves_simply<T> && std::is_nothrow_move_constructible_v<T>;

  using channel_core::channel_core;
  ~channel_state() { settle(nullptr); }

  /// Under the lock: makes `buffer` exact. See channel_outlet.hpp.
  WEFT_HOT void settle(worker* self, bool loan_may_go_on = false) noexcept {
    if constexpr (lends) {
      if (outlet.has_loan()) [[unlikely]]
        buffer.forget(outlet.settle(self, loan_may_go_on));
    }
  }

  /// Under the lock: whether a value may be pushed. If not, there is no loan.
  WEFT_HOT bool has_room(worker* self) noexcept {
    if (buffer.size() < capacity && !buffer.must_grow()) [[likely]]
      return true;
    settle(self, true);
    return buffer.size() < capacity;
  }

  /// Under the lock, while there is no loan.
  void lend_backlog(worker* self) noexcept {
    if (!lends || buffer.empty() || !senders.empty()) return;
    outlet.lend(self, buffer.front_run());
    dry_spells = 0;
  }

  /// Under the lock, for a receiver that has found nothing. It holds out for a backlog if there has
  /// lately been one, and otherwise on rare trials; but never if the senders wait for its answers.
  void run_dry(worker* self) noexcept {
    if (self != nullptr && !self->answers && dry_spells++ < tuning::hopeful_dry_spells)
      let_stream_run(self, capacity);
  }

  ring_buffer<T> buffer;
  alignas(cache_line) channel_outlet<T> outlet;
  std::uint8_t dry_spells = tuning::hopeful_dry_spells;  // Since the last loan; it wraps.
};

}  // namespace detail
}  // namespace weft
