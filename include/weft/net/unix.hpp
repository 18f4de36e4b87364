#pragma once

#include <string>
#include <utility>
#include <weft/io/file_path.hpp>
#include <weft/net/socket.hpp>

namespace weft {

class unix_stream;

namespace detail {

/// Nothing tells when a full backlog has room again, so this tries on a timer.
class unix_connect_operation final : public operation {
 public:
  static constexpr bool has_alarm = true;

  explicit unix_connect_operation(std::string path) noexcept : path_(std::move(path)) {
    on_wake = resumption::retry;
  }

  bool start(worker& self);
  WEFT_INLINE bool retry(worker& self) noexcept override;
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  timer* alarm() noexcept override { return &timer_; }
  std::string describe() const override { return "connect to " + path_; }
  unix_stream value() noexcept;

 private:
  static constexpr nanoseconds first_pause = 100 * microsecond;
  static constexpr nanoseconds longest_pause = 20 * millisecond;

  std::string path_;
  socket_name peer_;
  descriptor_handle socket_;
  timer timer_;
  nanoseconds pause_ = first_pause;
};

}  // namespace detail

/// A connection on a Unix-domain socket. A path has at most 107 bytes; one that starts with '@' is
/// a name in the abstract namespace, which leaves no file.
class unix_stream : public detail::socket_stream {
 public:
  unix_stream() = default;

  /// Waits while the listener's backlog is full. Cancelling closes the attempt.
  [[nodiscard("await it")]] static detail::unix_connect_operation connect(const file_path& path);

  /// Two streams that are connected to each other. Throws `std::system_error`.
  static std::pair<unix_stream, unix_stream> pair();

  /// Takes over a connected Unix stream socket, and makes it non-blocking and close-on-exec. For
  /// anything else it throws `std::system_error`, and the caller keeps `fd`.
  static unix_stream adopt(int fd);

  /// The paths of the two ends; empty for one that is not bound. They throw `std::system_error`.
  std::string local_address() const;
  std::string peer_address() const;

 private:
  friend detail::unix_connect_operation;
  friend detail::accept_operation<unix_stream>;

  explicit unix_stream(detail::descriptor_handle handle) noexcept
      : socket_stream(std::move(handle)) {}
  static unix_stream accepted(detail::system_calls& calls, int fd, const detail::socket_name& peer);
};

/// Accepts connections on a Unix-domain socket.
class unix_listener : public detail::listener_base<unix_stream> {
 public:
  using listener_base::listener_base;

  /// Creates the socket at `path`, and fails with `EADDRINUSE` if something is there. Closing does
  /// not remove the file. Only `options.backlog` applies. Throws `std::system_error`.
  static unix_listener bind(const file_path& path, const bind_options& options = {});

  /// Takes over a listening socket, as `unix_stream::adopt` does a connected one.
  static unix_listener adopt(int fd);

  /// Its path.
  std::string local_address() const { return handle_->name(); }
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/unix.ipp>
#endif
