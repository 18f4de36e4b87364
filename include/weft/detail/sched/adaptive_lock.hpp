#pragma once

// The lock of everything that tasks share: channels, mutexes, scopes, join handles, sockets.
//
// It is a spin lock that can be biased to a worker. While it is, that worker's own lock covers
// the data, so the worker pays no locked instruction. Any other thread takes the spin lock, then
// the worker's lock, and removes the bias; each time, the streak that earns a new one doubles.
//
// A bias is set by its worker, under the spin lock, and removed under its worker's lock. So the
// worker re-reads it after entering, and anyone else reads it under the spin lock.
//
// The order is always spin lock, then worker lock. Since a biased lock is a worker lock, a thread
// holds one adaptive lock at a time, and may take a worker lock only after `lock_unbiased`.

#include <cstdint>
#include <weft/detail/sched/lock_registry.hpp>
#include <weft/detail/sched/worker_lock.hpp>

namespace weft::detail {

class adaptive_lock : immovable {
 public:
  adaptive_lock() = default;
  /// Starts out biased, for data that the caller's worker is about to use.
  WEFT_HOT explicit adaptive_lock(std::uint16_t bias) noexcept : bias_(bias) {}

  /// Succeeds if the lock is biased to `own`, the caller's. Then `own.leave()` unlocks.
  WEFT_HOT bool try_lock_biased(worker_lock& own) noexcept {
    own.enter();
    if (is_biased_to(own.id())) [[likely]]
      return true;
    own.leave();
    return false;
  }

  /// Inside the worker lock with that number: whether it covers this lock's data.
  WEFT_HOT bool is_biased_to(std::uint16_t id) const noexcept { return bias_.load(relaxed) == id; }

  /// Takes the spin lock and removes any bias. `own` is the caller's, if it is a worker.
  [[gnu::noinline]] void lock_unbiased(worker_lock* own) noexcept {
    // Pairs with `unlock`.
    for (backoff wait; locked_.exchange(true, acquire);) {
      if (own != nullptr) own->fence();  // The holder may be about to claim this worker.
      if (own == nullptr || own->takes_turns) wait.stand_back();
      while (locked_.load(relaxed)) wait.pause();
    }
    revoke_bias(own);
  }

  /// The same against the lock order, under `held`; false if the spin lock is taken. It may wait
  /// for a second worker lock, which is safe only because one thread at a time ever calls it.
  bool try_lock_under(const worker_lock& held, worker_lock* own) noexcept {
    if (locked_.exchange(true, acquire)) return false;  // Pairs with `unlock`.
    drop_bias(held);
    revoke_bias(own);
    return true;
  }

  /// The same with no wait at all, so it also fails if the lock is biased to another worker.
  bool try_lock_in_passing(const worker_lock& held) noexcept {
    if (locked_.exchange(true, acquire)) return false;  // Pairs with `unlock`.
    const std::uint16_t bias = bias_.load(acquire);     // Pairs with `drop_bias`.
    if (bias == 0 || bias == held.id()) return true;
    unlock();
    return false;
  }

  /// Under the spin lock: whether the use before this one was probably another thread's.
  bool changed_hands(const worker_lock* own) const noexcept { return last_user_ != tag_of(own); }

  /// The last access to the lock: another thread may destroy it at once.
  void unlock() noexcept { locked_.store(false, release); }

  /// As `unlock`, but counts the use towards a bias to `own`.
  void unlock_and_adapt(worker_lock* own) noexcept {
    const std::uint16_t id = own != nullptr ? own->id() : 0;
    const std::uint8_t user = tag_of(own);
    if (user != last_user_) streak_ = 0;
    last_user_ = user;
    if (++streak_ >= tuning::bias_streak << doublings_) {
      streak_ = 0;
      bias_.store(id, relaxed);
    }
    unlock();
  }

  /// Removes a bias to `held`, whose lock the caller holds anyway, to save a claim later.
  void drop_bias(const worker_lock& held) noexcept {
    std::uint16_t bias = held.id();
    if (bias_.load(relaxed) == bias) bias_.compare_exchange_strong(bias, 0, acq_rel);
  }

 private:
  static std::uint8_t tag_of(const worker_lock* own) noexcept {
    return own != nullptr ? own->tag() : 0;
  }

  void revoke_bias(worker_lock* own) noexcept {
    const std::uint16_t bias = bias_.load(acquire);  // Pairs with `drop_bias`.
    if (bias == 0) return;
    const lock_hold hold(lock_registry::find(bias), own);
    bias_.store(0, relaxed);
    if (hold.foreign() && doublings_ < tuning::bias_doublings) ++doublings_;
  }

  atomic<std::uint16_t> bias_{0};
  std::uint16_t streak_ = 0;  // This and the last two are under the spin lock.
  atomic<bool> locked_{false};
  std::uint8_t last_user_ = 0;
  std::uint8_t doublings_ = 0;
};

}  // namespace weft::detail
