#pragma once

#include <poll.h>

#include <utility>
#include <weft/io/io_operation.hpp>

namespace weft {

namespace detail {

/// The base of every public type that owns a descriptor. Such a type is move-only, may be made,
/// used and destroyed on any thread, and may outlive an executor. Its destructor closes it as
/// `close` does, but neither waits nor reports an error. Operations borrow it until they start.
class descriptor_owner {
 public:
  /// False if it is closed, released, moved from or was never opened.
  bool is_open() const noexcept { return handle_.is_open(); }

  /// The number, for system calls that Weft does not wrap, or -1 unless it `is_open`.
  int native_handle() const noexcept { return is_open() ? handle_.get()->fd : -1; }

  /// Makes pending and later operations fail with `errc::closed`. Awaiting it waits until the
  /// system's descriptor is closed, even in a cancelled scope, and reports an error in that. It
  /// also takes effect if it is not awaited, on any thread. Closing twice is harmless.
  close_operation close() noexcept { return close_operation(handle_.get()); }

  /// Gives the number to the caller, still non-blocking. Throws `std::logic_error` while an
  /// operation is pending, and `errc::closed` if it is closed.
  [[nodiscard("the caller must close it")]] int release() { return handle_.release(); }

 protected:
  descriptor_owner() = default;
  explicit descriptor_owner(descriptor_handle handle) noexcept : handle_(std::move(handle)) {}

  descriptor_handle handle_;
};

}  // namespace detail

/// Owns any descriptor, so that tasks can wait for it and then make the system calls themselves.
class descriptor : public detail::descriptor_owner {
 public:
  descriptor() = default;

  /// Takes `fd` over, and makes it non-blocking and, unless it is a standard stream, close-on-exec.
  /// Throws `std::system_error` if it is not open.
  explicit descriptor(int fd) {
    detail::prepare_foreign_descriptor(fd);
    handle_ =
        detail::descriptor_handle::make(detail::kernel_calls(), fd, detail::transport::polled);
  }

  /// The same.
  static descriptor adopt(int fd) { return descriptor(fd); }

  /// Waits until a read would not block, which includes the end and an error. Another reader may
  /// still come first. A `select` arm. Cancelling has no effect on the descriptor.
  [[nodiscard("await it")]] detail::readiness_operation readable() {
    return {*handle_, "wait to read from", POLLIN};
  }

  /// The same for a write.
  [[nodiscard("await it")]] detail::readiness_operation writable() {
    return {*handle_, "wait to write to", POLLOUT};
  }
};

}  // namespace weft
