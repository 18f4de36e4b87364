#include <malloc.h>

#include <cstdint>
#include <set>
#include <thread>
#include <vector>
#include <weft/detail/sched/frame_cache.hpp>

#include "support/test.hpp"

using weft::detail::frame_cache;

TEST_CASE("a cached piece is large and aligned enough for every size that it is reused for") {
  frame_cache cache;
  for (std::size_t size = 1; size < 140'000; ++size) {
    if (size > 4200 && size % 128 > 1) continue;  // Larger sizes change bin only at these.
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
#endif

TEST_CASE("a frame cache takes pieces from any thread, and keeps only so many") {
  constexpr std::size_t size = 4000;  // It takes a piece of 4096 bytes.
  constexpr std::size_t kept = weft::detail::tuning::cached_bytes_per_size / 4096;
  std::vector<void*> pieces(2 * kept);
  std::thread([&] {
    frame_cache short_lived;
    for (void*& piece : pieces) piece = frame_cache::allocate(&short_lived, size);
  }).join();

  frame_cache cache;
  for (void* piece : pieces) frame_cache::deallocate(&cache, piece, size);
  void* reused = frame_cache::allocate(&cache, size);
  CHECK((weft::detail::address_sanitizer || reused == pieces[kept - 1]));
  frame_cache::deallocate(nullptr, reused, size);
}
