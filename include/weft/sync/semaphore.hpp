#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <weft/sync/permit_pool.hpp>

namespace weft {

/// Permits of a semaphore, which go back to it when this dies. Move-only. Any thread may drop it.
class [[nodiscard("dropping a permit gives it back: keep it, or call forget()")]] permit {
 public:
  permit() = default;
  /// For the library.
  WEFT_HOT permit(detail::permit_pool& pool, std::size_t taken) noexcept
      : pool_(&pool), count_(taken) {}
  WEFT_HOT permit(permit&& other) noexcept
      : pool_(std::exchange(other.pool_, nullptr)), count_(other.count_) {}
  permit& operator=(permit other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(count_, other.count_);
    return *this;
  }
  WEFT_HOT ~permit() { release(); }

  /// False once it has been released, forgotten or moved from.
  explicit operator bool() const noexcept { return pool_ != nullptr; }

  /// How many permits it still has.
  std::size_t count() const noexcept { return pool_ != nullptr ? count_ : 0; }

  /// Gives the permits back now, if it still has them.
  WEFT_HOT void release() noexcept {
    if (pool_ != nullptr) std::exchange(pool_, nullptr)->release(count_);
  }

  /// Uses the permits up: they never go back.
  void forget() noexcept { pool_ = nullptr; }

 private:
  detail::permit_pool* pool_ = nullptr;
  std::size_t count_ = 0;
};

namespace detail {

class acquire_operation final : public permit_operation<acquire_operation> {
 public:
  static constexpr const char* action = "acquire semaphore";

  WEFT_HOT acquire_operation(permit_pool& pool, std::uint32_t wanted) noexcept
      : permit_operation(pool, wanted) {}
  WEFT_HOT permit value() const noexcept { return {*state_, count}; }
};

}  // namespace detail

/// A number of permits, served in the order of asking, so that a large request does not starve.
/// It must outlive its waits and its permits.
class semaphore {
 public:
  using permit = weft::permit;

  /// Throws `std::logic_error` for a negative number.
  explicit semaphore(std::size_t permits) : pool_(detail::not_negative(permits, negative)) {}

  /// Waits for `count` permits and for all who asked earlier, and gives a `permit`. Throws
  /// `std::logic_error` if `count` is negative or above 2^32 - 1. A `select` arm. When cancelled,
  /// nothing was taken.
  [[nodiscard("await it")]] WEFT_HOT detail::acquire_operation acquire(std::size_t count = 1) {
    if (count > detail::permit_request::largest) [[unlikely]]
      detail::misuse("one request can take from 0 to 4294967295 permits of a semaphore");
    return {pool_, static_cast<std::uint32_t>(count)};
  }

  /// The same if it needs no waiting, and otherwise nothing. Any thread.
  [[nodiscard]] std::optional<permit> try_acquire(std::size_t count = 1) {
    return detail::try_at_once(acquire(count));
  }

  /// Adds permits. Throws `std::logic_error` for a negative number. Any thread.
  void release(std::size_t count = 1) { pool_.release(detail::not_negative(count, negative)); }

  /// A snapshot. Any thread.
  std::size_t available() const noexcept {
    const detail::guard held = pool_.hold();
    return pool_.available;
  }

 private:
  static constexpr const char* negative = "a semaphore was given a negative number of permits";

  mutable detail::permit_pool pool_;
};

}  // namespace weft
