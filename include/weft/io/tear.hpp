#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace weft::detail {

/// What a stream knows of a `write_all` that was cut short. There is at most one, since it bars
/// all later writes. Its owner provides the lock.
class tear {
 public:
  /// A write is known by where its first piece starts. The bytes themselves may be gone.
  using origin = std::uintptr_t;
  static origin origin_of(const void* bytes) noexcept { return reinterpret_cast<origin>(bytes); }

  tear() = default;
  /// With a `count` of 0 there is no tear.
  tear(origin from, std::size_t count) noexcept : from_(from), count_(count) {}

  explicit operator bool() const noexcept { return count_ != 0; }

  /// Forgets the tear and gives its count, unless it is of a write other than `only`.
  std::size_t mend(std::optional<origin> only) noexcept {
    return only.value_or(from_) == from_ ? std::exchange(count_, 0) : 0;
  }

 private:
  origin from_ = 0;
  std::size_t count_ = 0;
};

}  // namespace weft::detail
