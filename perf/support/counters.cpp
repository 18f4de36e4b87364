// Counts allocations by replacing `operator new`, and system calls by standing in front of the
// functions of libc and liburing that make them. Calls that libc makes internally, such as the
// futex of a contended pthread mutex, are not seen.
#include "support/counters.hpp"

#include <dlfcn.h>
#include <cstdlib>
#include <new>

namespace {

[[maybe_unused]] const bool announced = (perf::counters_linked = true);

perf::thread_counts& own_counts() {
  static constinit std::atomic<std::size_t> threads{0};
  static constinit thread_local perf::thread_counts* own = nullptr;
  if (own == nullptr) own = &perf::counts_by_thread[threads++ % perf::counted_threads];
  return *own;
}

void increment(std::atomic<std::uint64_t>& count) {
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  increment(own_counts().allocations);
  return memory;
}

}  // namespace

void* operator new(std::size_t size) { return counted(std::malloc(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(std::aligned_alloc(static_cast<std::size_t>(alignment), size));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

// These functions take only integers and pointers, at most seven, so on x86-64 and AArch64 one
// signature forwards to all of them.
using forwarded = long (*)(long, long, long, long, long, long, long);

#define COUNT_CALLS_TO(name)                                                       \
  long counted_##name(long, long, long, long, long, long, long) asm(#name);        \
  long counted_##name(long a, long b, long c, long d, long e, long f, long g) {    \
    static const auto next = reinterpret_cast<forwarded>(dlsym(RTLD_NEXT, #name)); \
    increment(own_counts().system_calls);                                          \
    return next(a, b, c, d, e, f, g);                                              \
  }

COUNT_CALLS_TO(syscall)
COUNT_CALLS_TO(sched_yield)
COUNT_CALLS_TO(nanosleep)
COUNT_CALLS_TO(read)
COUNT_CALLS_TO(write)
COUNT_CALLS_TO(writev)
COUNT_CALLS_TO(pread)
COUNT_CALLS_TO(preadv2)
COUNT_CALLS_TO(close)
COUNT_CALLS_TO(recv)
COUNT_CALLS_TO(recvfrom)
COUNT_CALLS_TO(recvmsg)
COUNT_CALLS_TO(send)
COUNT_CALLS_TO(sendto)
COUNT_CALLS_TO(sendmsg)
COUNT_CALLS_TO(accept4)
COUNT_CALLS_TO(setsockopt)
COUNT_CALLS_TO(getpeername)
COUNT_CALLS_TO(shutdown)
COUNT_CALLS_TO(eventfd_read)
COUNT_CALLS_TO(eventfd_write)
COUNT_CALLS_TO(timerfd_settime)
COUNT_CALLS_TO(poll)
COUNT_CALLS_TO(ppoll)
COUNT_CALLS_TO(epoll_ctl)
COUNT_CALLS_TO(epoll_wait)
COUNT_CALLS_TO(epoll_pwait2)
COUNT_CALLS_TO(io_uring_enter)
COUNT_CALLS_TO(io_uring_enter2)
COUNT_CALLS_TO(io_uring_get_events)
COUNT_CALLS_TO(io_uring_submit)
COUNT_CALLS_TO(io_uring_submit_and_get_events)
COUNT_CALLS_TO(io_uring_submit_and_wait)
COUNT_CALLS_TO(io_uring_submit_and_wait_timeout)
