#pragma once

// How work reaches a worker from outside, and how the worker sleeps without missing any.
//
// A sender pushes its message and then raises `mail`. A worker about to sleep raises `asleep`.
// Both are read-modify-writes of the one attention word, so one of them comes second and sees the
// other: either the worker stays up, or the sender interrupts its wait. A reader lowers `mail`
// before it takes the messages, so one that it misses leaves the bit raised.
//
// `asleep` changes only under the worker's lock. A claimant that finds it leaves the reactor alone.
//
// Rejected: a periodic wake-up as a safety net, which would hide a fault and spoil idleness.

#include <utility>
#include <weft/detail/sched/worker_lock.hpp>

namespace weft::detail {

/// Messages linked by their `next`. Any thread pushes; the holder of the worker's lock takes.
template <class Message>
class mailbox {
 public:
  /// Pushes a chain that runs from `newest` to `oldest`.
  void push(Message& newest, Message& oldest) noexcept {
    Message* top = top_.load(relaxed);
    do {
      oldest.next = top;
    } while (!top_.compare_exchange_weak(top, &newest, release));  // Pairs with `take_all`.
  }

  /// Gives a chain, oldest first.
  Message* take_all() noexcept {
    if (top_.load(relaxed) == nullptr) return nullptr;
    Message* oldest = nullptr;
    for (Message* message = top_.exchange(nullptr, acquire); message != nullptr;) {
      Message* older = message->next;
      message->next = oldest;
      oldest = std::exchange(message, older);
    }
    return oldest;
  }

 private:
  atomic<Message*> top_{nullptr};
};

/// Any thread, after a push. Gives true if the caller must interrupt the worker's wait.
[[nodiscard]] inline bool announce_mail(worker_lock& lock) noexcept {
  constexpr std::uint32_t both = worker_lock::mail | worker_lock::asleep;
  return (lock.raise(worker_lock::mail) & both) == worker_lock::asleep;
}

/// Under the lock, before taking the messages.
inline void accept_mail(worker_lock& lock) noexcept { lock.lower(worker_lock::mail); }

/// The owner, inside. Gives true if it may leave and wait; `end_sleep` follows either way.
[[nodiscard]] inline bool begin_sleep(worker_lock& lock) noexcept {
  lock.fence();
  return (lock.raise(worker_lock::asleep) & worker_lock::mail) == 0;
}

/// The owner, inside.
inline void end_sleep(worker_lock& lock) noexcept {
  lock.lower(worker_lock::asleep | worker_lock::tick);
}

}  // namespace weft::detail
