#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <weft/net/resolve.hpp>
#include <weft/net/socket.hpp>

namespace weft {

/// When TCP probes a silent peer. A connection whose probes all go unanswered fails.
struct keep_alive {
  std::chrono::seconds idle{60};      ///< The silence before the first probe.
  std::chrono::seconds interval{10};  ///< From one probe to the next.
  int probes = 6;
};

class tcp_stream;

namespace detail {

/// Tries the addresses of an endpoint one after another, each with a socket of its own.
class tcp_connect_operation final : public resolving {
 public:
  explicit tcp_connect_operation(endpoint&& peer) : resolving(std::move(peer)) {}

  bool start(worker& self) { return begin_lookup(self) && try_addresses(self); }
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  std::string describe() const override { return "connect to " + name_.to_string(); }
  tcp_stream value();

 private:
  bool try_addresses(worker& self) noexcept;
  int dial(const address& peer);
  int answer(worker& self) noexcept;
  bool is_settled(int error) noexcept;

  descriptor_handle socket_;
  slot<io_call> call_;
  std::size_t next_ = 0;
  std::int16_t first_error_ = 0;
  bool interrupted_ = false;
};

}  // namespace detail

/// A TCP connection, with `TCP_NODELAY` on.
class tcp_stream : public detail::socket_stream {
 public:
  tcp_stream() = default;

  /// Connects to an `address` or to "host:port". It tries each address of a name in turn, and fails
  /// with the first one's error, or as `resolve` does. Cancelling closes the attempt.
  [[nodiscard("await it")]] static detail::tcp_connect_operation connect(endpoint peer) {
    return detail::tcp_connect_operation(std::move(peer));
  }

  [[nodiscard("await it")]] static detail::tcp_connect_operation connect(std::string_view host,
                                                                         port_number port) {
    return connect(endpoint(host, port));
  }

  /// Takes over a connected TCP socket, and makes it non-blocking and close-on-exec. For anything
  /// else it throws `std::system_error`, and the caller keeps `fd`.
  static tcp_stream adopt(int fd);

  /// It is remembered, so it can be logged after a reset or a close.
  address peer_address() const { return detail::ip_socket_state::of(handle_); }

  /// This and the setters throw `std::system_error`.
  address local_address() const { return address(detail::local_name_of(*handle_)); }
  void set_no_delay(bool on);
  void set_keep_alive(const keep_alive& timing = {});
  void set_keep_alive(std::same_as<bool> auto on) { set_option(SOL_SOCKET, SO_KEEPALIVE, on); }

 private:
  friend detail::tcp_connect_operation;
  friend detail::accept_operation<tcp_stream>;

  explicit tcp_stream(detail::descriptor_handle handle) noexcept
      : socket_stream(std::move(handle)) {
    handle_.get()->is_tcp = true;
  }
  static tcp_stream accepted(detail::system_calls& calls, int fd, const detail::socket_name& peer);
};

/// Accepts TCP connections.
class tcp_listener : public detail::listener_base<tcp_stream> {
 public:
  using listener_base::listener_base;

  /// Listens on an `address` or on "host:port". ":port" is every interface, over IPv6 and IPv4, and
  /// port 0 picks a free one. A name other than "localhost" is looked up on the calling thread.
  /// Throws `std::system_error`.
  static tcp_listener bind(const endpoint& local, const bind_options& options = {}) {
    return tcp_listener(detail::bind_ip_socket(local, SOCK_STREAM, options));
  }

  /// Takes over a listening TCP socket, as `tcp_stream::adopt` does a connected one.
  static tcp_listener adopt(int fd);

  /// With the port that the system chose. It is remembered after a close.
  address local_address() const { return detail::ip_socket_state::of(handle_); }
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/tcp.ipp>
#endif
