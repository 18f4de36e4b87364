#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace perf {

/// A buffer that starts on a page, as Go's do. On some CPUs the kernel copies a page several times
/// more slowly to an address that is a few bytes past a boundary, which `malloc` gives by chance.
class page_buffer {
 public:
  explicit page_buffer(std::size_t size) : room_(size + page) {
    void* start = room_.data();
    std::size_t left = room_.size();
    bytes_ = {static_cast<char*>(std::align(page, size, start, left)), size};
  }

  std::span<char> bytes() const { return bytes_; }

 private:
  static constexpr std::size_t page = 4096;

  std::vector<char> room_;
  std::span<char> bytes_;
};

}  // namespace perf
