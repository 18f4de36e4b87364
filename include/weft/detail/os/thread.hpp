#pragma once

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <weft/detail/base/callback.hpp>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// What every thread is given to run, so that `std::thread`'s constructor is compiled once.
using thread_body = callback<void()>;

/// Confines a thread to `cpus`. A refusal only costs speed, so it is ignored.
inline void run_on_cpus(std::span<const unsigned> cpus,
                        pthread_t thread = ::pthread_self()) noexcept {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const unsigned cpu : cpus) CPU_SET(cpu, &set);
  ::pthread_setaffinity_np(thread, sizeof set, &set);
}

/// Asks for the shortest time slice, which lets the calling thread preempt a busy one as soon as
/// it wakes (Linux 6.12). It needs no privilege, and older kernels ignore it. Unless
/// `wanted`, it asks for the usual slice again.
inline void prefer_prompt_wakeups(bool wanted = true) noexcept {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = wanted ? 100'000 : 0;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// Grows in the child of each `fork`, where the parent's threads no longer exist.
WEFT_PROCESS_WIDE inline unsigned fork_generation() noexcept {
  static std::atomic<unsigned> generation{0};
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace weft::detail
