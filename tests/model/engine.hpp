#pragma once

// The model checker as the checks see it. Relacy redefines `new`, `errno` and the memory orders,
// so it stays behind this header, in engine.cpp.

#include <atomic>
#include <cstdint>
#include <source_location>

namespace model {

using place = std::source_location;

/// A program that the checker runs many times, each with other switches and stale reads. It fails
/// on a data race, a deadlock, a livelock, a leak, a use after free or an unmet `expect`.
struct check {
  enum class search : std::uint8_t {
    bounded,  // Every execution with at most `extent` preemptions. Up to three threads.
    random,   // `extent` executions, always the same ones. Up to six threads.
  };

  /// Adds itself to those that `main` knows.
  check(const char* short_name, search how, unsigned how_far, void (*body)()) noexcept
      : name(short_name), kind(how), extent(how_far), program(body), next(newest) {
    newest = this;
  }

  static inline const check* newest = nullptr;

  const char* name;
  search kind;
  unsigned extent;
  void (*program)();
  const check* next;
};

/// False if an execution failed. With `trace`, prints its steps.
bool explore(const check& chosen, unsigned effort, bool trace);

/// The line of mutations.txt that is in force, or 0.
inline int mutation = 0;

/// The time in nanoseconds. Every step advances it, at a pace that varies between executions.
inline std::int64_t clock = 0;

/// Threads are fibers. The thread-local pointer at this address, if any, is kept for each.
inline void* thread_pointer = nullptr;

void expect(bool condition, place where = place::current());

/// Any number below `limit`.
unsigned choose(unsigned limit);

/// A round of a busy wait. Stale values do not outlast it.
void yield(place where = place::current());

/// Of a light and a heavy barrier, one happens before the other. Two light ones order nothing.
void light_barrier();
void heavy_barrier();
unsigned heavy_barriers_so_far();

/// Rounds of a busy wait until it is `tired`. Each execution starts with one.
inline unsigned patience = 0;

void* start_thread(void* (*body)(void*), void* argument);
void join_thread(void* thread);

/// Calls `dispose(slot)` at the end of this execution, and leaves a null pointer in the slot.
void at_end(void (*dispose)(void*), void* slot);

/// Room for one of Relacy's objects.
template <std::size_t Size>
class opaque {
 public:
  opaque() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.
  opaque(const opaque&) = delete;
  opaque& operator=(const opaque&) = delete;

 protected:
  alignas(void*) mutable char room_[Size];
};

/// Stands for some plain memory, and reports races on it. Its birth and death count as writes.
class shadow : opaque<48> {
 public:
  shadow();
  ~shadow();
  void read(place where) const;
  void write(place where);
};

/// An atomic word.
class cell : opaque<64> {
 public:
  explicit cell(std::uint64_t bits);
  ~cell();
  std::uint64_t load(std::memory_order order, place where) const;
  void store(std::uint64_t bits, std::memory_order order, place where);

  /// A read-modify-write is `latest` and then `replace`. No other thread runs between the two.
  std::uint64_t latest(place where) const;
  bool replace(std::uint64_t expected, std::uint64_t bits, std::memory_order order, place where);

 private:
  shadow lifetime_;
};

class semaphore : opaque<48> {
 public:
  explicit semaphore(unsigned count = 0);
  ~semaphore();
  void post(place where = place::current());
  void wait(place where = place::current());

 private:
  shadow lifetime_;
};

}  // namespace model
