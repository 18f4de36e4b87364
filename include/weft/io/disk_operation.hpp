#pragma once

#include <string>
#include <utility>
#include <weft/core/blocking_pool.hpp>
#include <weft/io/file_path.hpp>
#include <weft/io/io_call.hpp>

namespace weft {

namespace detail {

/// System calls that may wait for a disk, made on a blocking thread. Cancelling removes them if
/// they have not started, and otherwise waits for their result.
class disk_operation : public operation, protected blocking_job {
 public:
  using operation::next;
  using operation::previous;

  bool start(worker& self) noexcept {
    const int refusal = blocking_pool_of(self).submit(*this, *this);
    if (refusal != 0) status = static_cast<std::int16_t>(refusal);
    return refusal != 0;
  }

  bool withdraw(worker& self) noexcept override {
    return blocking_pool_of(self).withdraw(*this, false) == blocking_pool::recall::removed;
  }

 protected:
  disk_operation() = default;
  disk_operation(disk_operation&&) = default;
  ~disk_operation() override = default;

  /// Gives 0 or a `wait::status`. It may throw `std::bad_alloc`.
  virtual int call() = 0;

 private:
  void run() noexcept final {
    try {
      status = static_cast<std::int16_t>(call());
    } catch (const std::bad_alloc&) {
      status = ENOMEM;
    }
  }
};

}  // namespace detail
}  // namespace weft
