#pragma once

// One lock covers all of a worker's state, and it is biased to that worker.
//
// The owner enters with a plain store to `inside_` and a plain load of `attention_`. It is outside
// whenever user code runs or it sleeps. Any other thread sets the `claimed` bit and then has to
// know that the owner will see it. There are three ways, in order of cost:
//
//  - The lock is already `fenced`: both sides are sequentially consistent, as in Dekker's lock.
//  - The owner answers. At its next entry it sees the claim, sets `fenced` itself and waits.
//  - No answer comes, so the claimant seizes: a heavy barrier forces a fence upon the owner.
//
// Either way the lock is left fenced for some entries, which bounds the rate of heavy barriers.
//
// Rejected: an atomic deque, because one locked instruction triples the cost of a yield and it
// would cover neither timers nor the ring; and messages alone, which a stuck worker never reads.
//
// Rules: entry never nests, and a thread that holds a worker lock waits for nothing, except for a
// spin lock whose holder takes no other.

#include <cstdint>
#include <weft/detail/base/atomics.hpp>
#include <weft/detail/base/config.hpp>
#include <weft/detail/sched/tuning.hpp>

namespace weft::detail {

class alignas(cache_line) worker_lock : immovable {
 public:
  // The bits of the attention word. The lock has the first two; the rest share its load.
  static constexpr std::uint32_t claimed = 1;
  static constexpr std::uint32_t fenced = 2;
  static constexpr std::uint32_t mail = 4;    // See inbox.hpp.
  static constexpr std::uint32_t asleep = 8;  // See inbox.hpp.
  static constexpr std::uint32_t tick = 16;   // The watcher's slice flag.
  /// A simulator steps the owner, so no watcher can raise `tick` while a task runs.
  static constexpr std::uint32_t stepped = 32;
  /// No task has called `checkpoint` yet, so ticks may be rare. It asks nothing of an entry.
  static constexpr std::uint32_t unsliced = 64;
  static constexpr std::uint32_t calls = claimed | fenced | mail | tick | stepped;

  /// Without `may_unfence`, no heavy barrier is ever needed.
  worker_lock(std::uint16_t id, bool may_unfence) noexcept : id_(id), may_unfence_(may_unfence) {}

  std::uint16_t id() const noexcept { return id_; }

  /// Owner only. Tells it from most other users of an adaptive lock.
  std::uint8_t tag() const noexcept { return tag_; }

  /// Owner only. Gives the attention word.
  WEFT_HOT std::uint32_t enter() noexcept {
    const std::uint32_t word = begin_entry();
    return (word & (claimed | fenced)) == 0 ? word : finish_entry();
  }

  /// Owner only. Enters if that takes no fence, so that a fast path needs no call.
  WEFT_HOT bool try_enter() noexcept {
    if ((begin_entry() & (claimed | fenced)) == 0) [[likely]]
      return true;
    leave();
    return false;
  }

  /// The first half of `enter`, for a caller that tests more bits at once. If `claimed` or
  /// `fenced` is set, the caller is not inside until it has called `finish_entry`.
  WEFT_HOT std::uint32_t begin_entry() noexcept {
    inside_.store(1, relaxed);
    light_barrier();                  // Pairs with the heavy barrier in `claim`.
    return attention_.load(acquire);  // Pairs with `release_claim`.
  }

  [[gnu::noinline]] std::uint32_t finish_entry() noexcept {
    for (;;) {
      inside_.exchange(1, seq_cst);  // These two pair with the two of `claim`.
      std::uint32_t word = attention_.load(seq_cst);
      if ((word & claimed) == 0) {
        if (may_unfence_ && --fenced_entries_ <= 0) {
          fenced_entries_ = tuning::fenced_after_answer;
          attention_.compare_exchange_strong(word, word & ~fenced, seq_cst);
        }
        return word;
      }
      leave();
      fence();
      for (backoff wait; (attention_.load(relaxed) & claimed) != 0;) wait.pause();
    }
  }

  /// Owner only.
  WEFT_HOT void leave() noexcept { inside_.store(0, release); }  // Pairs with `claim`.

  /// Owner only, before it waits for anything: lets claimants in without an answer or a seizure.
  void fence() noexcept {
    if ((attention_.load(relaxed) & fenced) == 0) attention_.fetch_or(fenced, seq_cst);
  }

  /// Any thread but the owner. Gives true if it had to seize. An impatient claimant, which knows
  /// the owner to be stuck, does not wait for an answer.
  bool claim(bool patient = true) noexcept {
    std::uint32_t word = attention_.fetch_or(claimed, seq_cst);
    for (backoff wait; (word & claimed) != 0; word = attention_.fetch_or(claimed, seq_cst))
      while ((attention_.load(relaxed) & claimed) != 0) wait.pause();

    for (backoff wait; patient && (word & fenced) == 0 && !wait.tired();) {
      wait.pause();
      word = attention_.load(acquire);  // Pairs with `fence`.
    }
    const bool seized = (word & fenced) == 0;
    if (seized) {
      heavy_barrier();
      attention_.fetch_or(fenced, seq_cst);
    }
    for (backoff wait; inside_.load(seq_cst) != 0;) wait.pause();
    if (seized) fenced_entries_ = tuning::fenced_after_seizure;
    return seized;
  }

  void release_claim() noexcept { attention_.fetch_and(~claimed, seq_cst); }

  /// The bits that are not the lock's. Any thread; `raise` and `lower` give the word as it was.
  WEFT_HOT std::uint32_t peek() const noexcept { return attention_.load(relaxed); }
  std::uint32_t raise(std::uint32_t bits) noexcept { return attention_.fetch_or(bits, acq_rel); }
  std::uint32_t lower(std::uint32_t bits) noexcept { return attention_.fetch_and(~bits, acq_rel); }

  /// Owner only: whether it takes adaptive locks in such quick succession that, when one is
  /// contended, the users do best to take long turns.
  bool takes_turns = false;

  /// Readies a lock that has no owner for a new one.
  void reuse(bool may_unfence) noexcept {
    may_unfence_ = may_unfence;
    takes_turns = false;
    tag_ = static_cast<std::uint8_t>(id_);
    lower(mail | asleep | tick | stepped);
  }

  /// For a simulator, before the first entry: erases what depends on the process's earlier pools.
  void start_afresh(std::uint8_t new_tag) noexcept {
    tag_ = new_tag;
    fenced_entries_ = tuning::fenced_after_answer;
  }

 private:
  atomic<int> inside_{0};  // Not a byte: on some CPUs, storing one takes twice as long.
  atomic<std::uint32_t> attention_{fenced};
  const std::uint16_t id_;
  std::uint8_t tag_ = static_cast<std::uint8_t>(id_);
  bool may_unfence_;                                  // The owner's.
  int fenced_entries_ = tuning::fenced_after_answer;  // Under the lock.
};

/// Holds the calling worker's own lock.
class own_hold : immovable {
 public:
  explicit own_hold(worker_lock& lock) noexcept : lock_(lock) { lock.enter(); }
  ~own_hold() { lock_.leave(); }

 private:
  worker_lock& lock_;
};

/// Holds any worker's lock. `own` is the calling thread's, if it is a worker.
class lock_hold : immovable {
 public:
  lock_hold(worker_lock& lock, worker_lock* own) noexcept
      : lock_(lock), foreign_(own == nullptr || &lock != own) {
    if (!foreign_) {
      lock.enter();
      return;
    }
    if (own != nullptr) own->fence();  // The other worker may be claiming this one.
    lock.claim();
  }
  ~lock_hold() { foreign_ ? lock_.release_claim() : lock_.leave(); }

  bool foreign() const noexcept { return foreign_; }

 private:
  worker_lock& lock_;
  bool foreign_;
};

}  // namespace weft::detail
