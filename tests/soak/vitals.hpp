// What the process holds while no task runs, which must not grow from one phase to the next.

#pragma once

#include <malloc.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <memory>

#include "soak/episode.hpp"

// Null unless a sanitizer has replaced malloc.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace soak {

/// The caches take many minutes to reach their caps, and until then would look like a leak.
inline task<> empty_frame_cache() {
  weft::detail::worker& self = *weft::detail::current_worker();
  std::destroy_at(&self.frames);
  std::construct_at(&self.frames, self.home.depot);
  for (std::size_t bin = 0; bin < weft::detail::frame_sizes::bins; ++bin) {
    weft::detail::frame_stack no_bin;
    while (void* piece = self.home.depot.withdraw(bin, no_bin, 0)) ::operator delete(piece);
  }
  co_return;
}

struct vitals {
  static constexpr std::size_t mebibyte = 1 << 20;

  /// Queues and malloc's own caches are bounded, but a rare burst may fill them late.
  static std::size_t heap_slack(unsigned workers) { return mebibyte + workers * mebibyte / 4; }

  static vitals measure(weft::executor& executor) {
    for (unsigned index = 0; index < executor.workers(); ++index)
      executor.run(weft::run_on(index, empty_frame_cache));
    vitals now{.descriptors = weft_test::open_descriptors()};
    std::size_t mapped_pages = 0, resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    now.resident = resident_pages * static_cast<std::size_t>(::getpagesize());
    const auto heap = ::mallinfo2();
    now.heap =
        is_sanitized() ? __sanitizer_get_current_allocated_bytes() : heap.uordblks + heap.hblkhd;
    return now;
  }

  void check_against(const vitals& warm, unsigned workers) const {
    const std::size_t slack = heap_slack(workers);
    check(descriptors <= warm.descriptors, "the number of descriptors grows");
    check(heap <= warm.heap + slack, "the heap grows");
    // A sanitizer keeps freed memory back.
    check(is_sanitized() || resident <= warm.resident + 32 * slack, "resident memory grows");
  }

  static bool is_sanitized() { return __sanitizer_get_current_allocated_bytes != nullptr; }

  std::size_t descriptors = 0, heap = 0, resident = 0;
};

}  // namespace soak
