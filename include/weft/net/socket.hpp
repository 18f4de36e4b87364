#pragma once

// What all kinds of socket have in common.

#include <poll.h>
#include <sys/socket.h>

#include <string>
#include <type_traits>
#include <utility>
#include <weft/io/stream.hpp>
#include <weft/net/endpoint.hpp>

namespace weft {

/// How to bind a socket.
struct bind_options {
  /// How many connections may wait to be accepted. The system caps it at `net.core.somaxconn`.
  int backlog = 65535;
  /// Lets a TCP server restart while its old connections linger. It has no effect on UDP.
  bool reuse_address = true;
  /// Lets several sockets bind one port, and share what arrives.
  bool reuse_port = false;
  /// Keeps IPv4 peers away from a socket that is bound to "[::]".
  bool v6_only = false;
};

namespace detail {

/// A TCP or UDP socket, which is known by its peer's address or else its own.
class ip_socket_state final : public descriptor_state {
 public:
  ip_socket_state(system_calls& its_calls, int number, const address& its_address) noexcept
      : descriptor_state(its_calls, number, transport::socket), where(its_address) {}

  std::string name() const override { return where.to_string(); }

  static const address& of(const descriptor_handle& handle) {
    return static_cast<const ip_socket_state&>(*handle).where;
  }

  const address where;
};

/// Gives `result`, or throws its negated error as "`verb` `subject`".
int checked_call(int result, const char* verb, const std::string& subject);

/// Whether an error says that this machine lacks an address or its family, so another may do.
constexpr bool is_unusable_here(int error) noexcept {
  return error == EAFNOSUPPORT || error == EADDRNOTAVAIL;
}

/// Binds a new socket to the first usable address of `local`; a stream socket then listens.
descriptor_handle bind_ip_socket(const endpoint& local, int type, const bind_options& options);

/// Checks that `fd` is a socket of `type`, that listens or not, and that is a Unix socket or an IP
/// one. Then it prepares it. Gives its own name, or for a connected stream its peer's.
socket_name prepare_foreign_socket(int fd, int type, bool listening, bool is_unix);

socket_name local_name_of(descriptor_state& socket);
socket_name peer_name_of(descriptor_state& socket);

/// Adds options to a `descriptor_owner`.
template <class Base>
class socket_base : public Base {
 public:
  /// `setsockopt`, as in `set_option(SOL_SOCKET, SO_SNDBUF, 4096)`. A `bool` goes as an `int`.
  /// Throws `std::system_error`.
  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  void set_option(int level, int name, const Value& value) {
    const std::conditional_t<std::is_same_v<Value, bool>, int, const Value&> given = value;
    with_number(*this->handle_, "set an option of", [&](int fd) {
      return this->handle_->calls.set_option(fd, level, name, &given, sizeof given);
    });
  }

  /// `getsockopt`. Throws `std::system_error`.
  template <class Value = int>
    requires std::is_trivially_copyable_v<Value>
  Value get_option(int level, int name) const {
    std::conditional_t<std::is_same_v<Value, bool>, int, Value> value{};
    with_number(*this->handle_, "get an option of", [&](int fd) {
      return this->handle_->calls.get_option(fd, level, name, &value, sizeof value);
    });
    return static_cast<Value>(value);
  }

 protected:
  using Base::Base;
};

class socket_stream : public socket_base<stream_base> {
 public:
  /// Waits until the peer has closed, reset or ended its writing. It consumes nothing, so there may
  /// be bytes left to read. A `select` arm.
  [[nodiscard("await it")]] readiness_operation hung_up() {
    return {*handle_, "wait for a hang-up from", POLLRDHUP};
  }

  /// As `close`, but it discards what has not been sent, and a TCP peer gets `ECONNRESET`.
  close_operation reset() noexcept;

 protected:
  using socket_base::socket_base;
};

/// `Stream` provides `accepted(system_calls&, int fd, const socket_name& peer)`.
template <class Stream>
class accept_operation final : public io_operation {
 public:
  explicit accept_operation(descriptor_state& listener) noexcept
      : io_operation(listener, "accept on"), calls_(listener.calls) {}

  Stream value() { return stream_of(calls_, static_cast<int>(call_.count()), peer_); }

  static Stream stream_of(system_calls& calls, int fd, const socket_name& peer) {
    return Stream::accepted(calls, fd, peer);
  }

 private:
  void aim() noexcept override { call_.aim(io_kind::accept, 0, &peer_); }

  system_calls& calls_;
  socket_name peer_;
};

template <class Stream>
class shared_listener;

template <class Stream>
class listener_base : public socket_base<descriptor_owner> {
 public:
  listener_base() = default;
  explicit listener_base(descriptor_handle handle) noexcept : socket_base(std::move(handle)) {}

  /// Waits for a connection. A `select` arm. If it is cancelled or times out, the connection stays
  /// for the next call. It can fail for a while with `EMFILE`, which `serve` rides out.
  [[nodiscard("await it")]] accept_operation<Stream> accept() {
    return accept_operation<Stream>(*handle_);
  }

 private:
  friend shared_listener<Stream>;
};

/// A listener that sees its original as closed, and not as dangling, once that is gone.
template <class Stream>
class shared_listener : public listener_base<Stream> {
 public:
  explicit shared_listener(const listener_base<Stream>& original)
      : listener_base<Stream>(original.handle_.share()) {}
  explicit shared_listener(listener_base<Stream>&& original) noexcept
      : listener_base<Stream>(std::move(original)) {}

  descriptor_state& state() const { return *this->handle_; }
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/socket.ipp>
#endif
