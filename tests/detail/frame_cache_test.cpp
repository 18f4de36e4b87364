#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <set>
#include <thread>
#include <vector>
#include <weft/detail/sched/frame_cache.hpp>

#include "support/test.hpp"

using weft::detail::frame_cache;
using weft::detail::frame_depot;

TEST_CASE("a cached piece is large and aligned enough for every size that it is reused for") {
  frame_depot depot;
  frame_cache cache(depot);
  namespace frame_sizes = weft::detail::frame_sizes;
  std::vector<std::size_t> sizes;
  for (std::size_t size = 1; size < 140'000; ++size)
    if (size <= 4200 || size % 128 <= 1) sizes.push_back(size);
  // And on either side of each bin's edge.
  for (std::size_t bin = frame_sizes::small_bins; bin < frame_sizes::bins; ++bin) {
    const std::size_t room = frame_sizes::size_of(bin);
    const std::size_t edge = room - frame_sizes::padding;
    sizes.insert(sizes.end(), {edge, edge + 1, room, room + 1});
  }
  for (const std::size_t size : sizes) {
    void* piece = frame_cache::allocate(&cache, size);
    const std::size_t room = ::malloc_usable_size(piece);
    const auto address = reinterpret_cast<std::uintptr_t>(piece);
    frame_cache::deallocate(&cache, piece, size);
    REQUIRE((room >= size && (size < 16 || address % __STDCPP_DEFAULT_NEW_ALIGNMENT__ == 0)));
  }
}

#if !defined(__SANITIZE_ADDRESS__) && !WEFT_HAS_FEATURE(address_sanitizer)
TEST_CASE("frames that are not small share no cache line") {
  const std::size_t size = GENERATE(264U, 408U, 1000U, 4096U);
  std::vector<void*> pieces(100);
  std::set<std::uintptr_t> lines;
  for (void*& piece : pieces) {
    piece = frame_cache::allocate(nullptr, size);
    const auto start = reinterpret_cast<std::uintptr_t>(piece);
    lines.insert({start / weft::detail::cache_line, (start + size - 1) / weft::detail::cache_line});
  }
  for (void* piece : pieces) frame_cache::deallocate(nullptr, piece, size);
  CHECK(lines.size() == 2 * pieces.size());
}

TEST_CASE("what overflows one thread's cache reaches another's, and only so much is kept") {
  namespace tuning = weft::detail::tuning;
  constexpr std::size_t size = 4000;  // It takes a piece of 4096 bytes.
  constexpr std::size_t in_cache = tuning::cached_bytes_per_size / 4096;
  constexpr std::size_t in_depot = tuning::depot_bytes / 2 / 4096;
  const std::size_t bin = weft::detail::frame_sizes::index_of(size);
  frame_depot depot;
  std::vector<void*> pieces(2 * (in_cache + in_depot));
  std::thread([&] {
    frame_cache short_lived(depot);
    for (void*& piece : pieces) piece = frame_cache::allocate(&short_lived, size);
  }).join();

  frame_cache freeing(depot);
  for (void* piece : pieces) frame_cache::deallocate(&freeing, piece, size);
  CHECK(!freeing.has_room(size));
  pieces.resize(in_cache + in_depot);  // These were kept.

  frame_cache drawing(depot);
  std::vector<void*> reused;
  for (std::size_t left = in_depot; left > 0; --left)
    reused.push_back(frame_cache::allocate(&drawing, size));
  for (std::size_t left = in_cache; left > 0; --left)
    reused.push_back(frame_cache::allocate(&freeing, size));
  weft::detail::frame_stack rest;
  CHECK(depot.withdraw(bin, rest, 0) == nullptr);
  std::ranges::sort(pieces);
  std::ranges::sort(reused);
  CHECK(reused == pieces);
  for (void* piece : reused) frame_cache::deallocate(nullptr, piece, size);
}

namespace {

/// Allocates `count` pieces and frees them all. Gives how many of them the depot then holds.
std::size_t burst(frame_depot& depot, frame_cache& cache, std::size_t size, std::size_t count) {
  std::vector<void*> pieces(count);
  for (void*& piece : pieces) piece = frame_cache::allocate(&cache, size);
  for (void* piece : pieces) frame_cache::deallocate(&cache, piece, size);
  return depot.count(weft::detail::frame_sizes::index_of(size));
}

}  // namespace

TEST_CASE("bursts that come again are kept, until they stop or the pool sleeps") {
  using namespace weft::detail;
  const auto [size, count] = GENERATE(std::pair<std::size_t, std::size_t>(120, 40'000),
                                      std::pair<std::size_t, std::size_t>(1 << 20, 20));
  const bool sleeps = GENERATE(false, true);
  frame_depot depot;
  frame_cache cache(depot);
  const std::size_t usual = burst(depot, cache, size, count);
  CHECK(usual * size <= tuning::depot_bytes / 2);

  nanoseconds time = second;
  std::size_t kept = 0;
  for (int round = 0; round < 8; ++round) {
    kept = burst(depot, cache, size, count);
    depot.shed(time += tuning::burst_memory);
  }
  CHECK((kept <= count && (count - kept) * size <= tuning::cached_bytes_per_size));
  CHECK(depot.count(frame_sizes::index_of(size)) == kept);

  while (depot.shed(sleeps ? never : time + tuning::burst_memory)) {
  }
  CHECK(depot.count(frame_sizes::index_of(size)) == usual);
}

TEST_CASE("after bursts of many sizes a depot goes back to its usual cap") {
  using namespace weft::detail;
  frame_depot depot;
  frame_cache cache(depot);
  const auto bytes_held = [&] {
    std::size_t bytes = 0;
    for (std::size_t bin = 0; bin < frame_sizes::bins; ++bin)
      bytes += depot.count(bin) * frame_sizes::size_of(bin);
    return bytes;
  };
  for (std::size_t size = 4'000; size < 100'000; size *= 2)
    for (int round = 0; round < 3; ++round) burst(depot, cache, size, tuning::depot_bytes / size);
  CHECK(bytes_held() > 3 * tuning::depot_bytes);
  while (depot.shed(never)) {
  }
  CHECK(bytes_held() <= tuning::depot_bytes);
}

TEST_CASE("frames that only ever come in earn a depot no room") {
  namespace tuning = weft::detail::tuning;
  frame_depot depot;
  frame_cache cache(depot);
  for (int count = 0; count < 100'000; ++count)
    frame_cache::deallocate(&cache, frame_cache::allocate(nullptr, 120), 120);
  CHECK(depot.count(weft::detail::frame_sizes::index_of(120)) == tuning::depot_pieces);
}

TEST_CASE("threads that share a depot never get the same piece at once") {
  constexpr std::size_t size = 4000;
  frame_depot depot;
  std::atomic<int> clashes = 0;
  const auto churn = [&](int mark) {
    frame_cache cache(depot);
    std::vector<void*> pieces(800);
    for (int round = 0; round < 200; ++round) {
      for (void*& piece : pieces) ::new (piece = frame_cache::allocate(&cache, size)) int(mark);
      for (void* piece : pieces) {
        if (*static_cast<int*>(piece) != mark) ++clashes;
        frame_cache::deallocate(&cache, piece, size);
      }
      if (round % 16 == mark) depot.shed(weft::detail::never);
    }
  };
  std::thread other(churn, 1);
  churn(2);
  other.join();
  CHECK(clashes == 0);
}
#endif
