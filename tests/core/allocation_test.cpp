#include <cstdlib>
#include <new>
#include <vector>

#include "observe/observed.hpp"  // `quiet`: a report's allocations would count as the test's.
#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

// This file replaces `operator new`, so it is a program of its own.

namespace {

/// Throws on the copy or move that brings `fuse` to 0.
struct fragile {
  fragile(std::atomic<int>& alive, std::atomic<int>& countdown) : mark(alive), fuse(countdown) {}
  fragile(const fragile& other) : mark(other.mark), fuse(other.fuse) {
    if (--fuse == 0) throw std::runtime_error("fragile");
  }
  counted mark;
  std::atomic<int>& fuse;
};

task<fragile> pass_on(fragile value) {
  co_await weft::yield();
  co_return value;
}

task<> pass_everywhere(const fragile& value) {
  co_await weft::spawn(pass_on, value);
  co_await weft::with_scope([&](weft::scope& s) { return s.spawn({.name = "n"}, pass_on, value); });
  co_await weft::when_all(pass_on(value), weft::with_timeout(1h, pass_on, value));
  static_cast<void>(co_await weft::attempt(pass_on, value));
  std::vector<task<fragile>> several;
  several.push_back(pass_on(value));
  several.push_back(pass_on(value));
  co_await weft::when_all(std::move(several));
}

}  // namespace

TEST_CASE("a move that throws at any point reaches the caller and leaks nothing") {
  std::atomic<int> alive = 0;
  weft::executor ex({.workers = 2});
  int failures = 0;
  for (std::atomic<int> fuse = 0; fuse <= 0; ++failures) {
    fuse = failures + 1;
    const std::string ending = ex.run(ending_of(pass_everywhere(fragile(alive, fuse))));
    REQUIRE(ending == (fuse <= 0 ? "fragile" : "done"));
    REQUIRE(alive == 0);
  }
  CHECK(failures > 20);
}

// Clang's ThreadSanitizer does not let a program have its own `operator new`.
#if !WEFT_HAS_FEATURE(thread_sanitizer)

namespace {

/// The allocation that brings it to 0 fails.
std::atomic<long> allocation_fuse = 0;
std::atomic<long> live_allocations = 0;

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  if (--allocation_fuse == 0) return nullptr;
  ++live_allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (memory != nullptr) --live_allocations;
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

TEST_CASE("an allocation that fails at any point reaches the caller and leaks nothing") {
  std::atomic<int> alive = 0;
  std::atomic<int> never = 0;
  const fragile value(alive, never);
  weft::run({.workers = 2}, at_once, 0);  // Makes what the process keeps for good.
  long failures = 0;
  for (bool failed = true; failed; ++failures) {
    const long before = live_allocations;
    bool thrown = false;
    {
      weft::executor ex(quiet(2));  // A new one, as its caches would hide allocations.
      until_threads_sleep();
      allocation_fuse = failures + 1;
      try {
        ex.run(weft::spawn_options{.name = "a name that is too long to be kept in place"},
               pass_everywhere, value);
      } catch (const std::bad_alloc&) {
        thrown = true;
      }
      failed = allocation_fuse.exchange(0) <= 0;
      ex.run(pass_everywhere, value);
    }
    const long leaked = live_allocations - before;
    REQUIRE((thrown == failed && alive == 1 && leaked == 0));
  }
  CHECK(failures > 10);
}

TEST_CASE("spawning, yielding and timing out allocate nothing in the steady state") {
  weft::run(quiet(1), []() -> task<> {
    long fuse_when_warm = 0;
    for (int round = 0; round < 100; ++round) {
      if (round == 1) fuse_when_warm = allocation_fuse;
      co_await weft::spawn(after_a_yield, 1);
      co_await weft::when_all(at_once(1), weft::with_timeout(1h, after_a_yield, 2));
      co_await weft::with_scope([](weft::scope& s) { return s.spawn(at_once, 3); });
      static_cast<void>(co_await weft::attempt(weft::with_timeout(1us, weft::sleep(1h))));
    }
    // Under AddressSanitizer no frame is cached.
    EXPECT(weft::detail::address_sanitizer || allocation_fuse == fuse_when_warm);
  });
}

TEST_CASE("memory levels off when one thread makes tasks and others free them") {
  weft::executor ex(undisturbed(2));
  const long before = live_allocations;
  std::vector<weft::join_handle<int>> last(500);
  std::thread([&] {
    for (int burst = 0; burst < 200; ++burst) {
      for (auto& handle : last) ex.spawn(at_once(1)).detach(), handle = ex.spawn(after_a_yield(1));
      if (burst < 199) ex.run(weft::when_all(last));
    }
  }).join();
  CHECK(ex.run(weft::when_all(last)).size() == 500);
  // Of 400,000 frames and blocks, two workers and their depot keep a few lists' worth.
  CHECK(live_allocations - before < 60'000 + 4 * long{weft::detail::tuning::depot_pieces});
}

#endif
