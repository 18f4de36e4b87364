#pragma once

// The seam between the lock-free protocols and the machine. A model checker names its own header
// in WEFT_ATOMICS_SEAM and so checks the real code.

#include <atomic>

namespace weft::detail {
inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;
inline constexpr auto seq_cst = std::memory_order_seq_cst;
}  // namespace weft::detail

#ifdef WEFT_ATOMICS_SEAM
#include WEFT_ATOMICS_SEAM
#else

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

template <class T>
using atomic = std::atomic<T>;

/// Costs nothing, and acts as a full fence against a thread that calls `heavy_barrier`.
WEFT_HOT void light_barrier() noexcept { std::atomic_signal_fence(seq_cst); }

/// Whether `heavy_barrier` may be used. Registration is quick only before other threads start.
inline bool enable_heavy_barrier() noexcept {
  return !thread_sanitizer &&
         ::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/// Interrupts every running thread of the process, which makes each execute a full fence.
inline void heavy_barrier() noexcept {
  if (::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
    fatal("membarrier was refused after the executor had started to rely on it");
}

WEFT_HOT void cpu_pause() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Paces a wait for a thread that is about to act, unless it has been preempted.
class backoff {
 public:
  /// True once the wait has cost about as much as a `heavy_barrier`.
  bool tired() const noexcept { return rounds_ >= spins; }

  /// Leaves a contended cache line alone for a while, so that its holder gets many uses out of it.
  void stand_back() noexcept {
    for (int count = 0; count < 128; ++count) cpu_pause();
  }

  void pause() noexcept {
    if (rounds_ < spins) {
      cpu_pause();
    } else if (rounds_ < spins + yields) {
      ::sched_yield();
    } else {
      const timespec nap{0, 50'000};
      ::nanosleep(&nap, nullptr);
      return;
    }
    ++rounds_;
  }

 private:
  static constexpr int spins = 400;
  static constexpr int yields = 16;
  int rounds_ = 0;
};

}  // namespace weft::detail

#endif
