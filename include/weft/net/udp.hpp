#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <weft/net/socket.hpp>

namespace weft {

/// What `udp_socket::recv_from` gives.
struct datagram {
  std::size_t size;  ///< How much of the buffer it filled. 0 is an empty datagram, not an end.
  address from;
};

namespace detail {

/// One datagram, in either direction.
class datagram_operation : public io_operation {
 protected:
  using io_operation::io_operation;
  datagram_operation(datagram_operation&& other) noexcept : io_operation(std::move(other)) {}
  ~datagram_operation() = default;

  void aim_at(io_kind kind, int flags, std::span<const std::byte> bytes, bool named) noexcept {
    piece_ = {const_cast<std::byte*>(bytes.data()), bytes.size()};
    message_ = {};
    message_.msg_iov = &piece_;
    message_.msg_iovlen = 1;
    if (named) {
      message_.msg_name = peer_.get();
      message_.msg_namelen = peer_.size;
    }
    call_.aim(kind, flags, &message_);
  }

  socket_name peer_;

 private:
  iovec piece_;
  msghdr message_;
};

/// `Result` is a `datagram` or its size.
template <class Result>
class receive_datagram final : public datagram_operation {
 public:
  receive_datagram(descriptor_state& socket, std::span<std::byte> buffer) noexcept
      : datagram_operation(socket, "receive on"), buffer_(buffer) {}

  Result value() const noexcept {
    if constexpr (std::same_as<Result, datagram>) {
      return {call_.count(), address(peer_)};
    } else {
      return call_.count();
    }
  }

 private:
  // With MSG_TRUNC the result is the datagram's whole size.
  void aim() noexcept override { aim_at(io_kind::receive_message, MSG_TRUNC, buffer_, true); }
  std::int16_t verdict() const noexcept override {
    return call_.count() > buffer_.size() ? EMSGSIZE : 0;
  }

  std::span<std::byte> buffer_;
};

template <class Kept>
class send_datagram final : public datagram_operation {
 public:
  send_datagram(descriptor_state& socket, Kept&& kept, const std::optional<address>& to)
      : datagram_operation(socket, "send from"), kept_(std::move(kept)), to_(to) {}

  std::string describe() const override {
    return io_operation::describe() + (to_ ? " to " + to_->to_string() : "");
  }
  std::size_t value() const noexcept { return call_.count(); }

 private:
  void aim() noexcept override {
    if (to_) peer_ = to_->native();
    aim_at(io_kind::send_message, 0, bytes_to_write(kept_), to_.has_value());
  }

  Kept kept_;
  std::optional<address> to_;
};

}  // namespace detail

/// A UDP socket. Any number of tasks may send and receive at once. Each operation is a `select`
/// arm, and moves one whole datagram, or none if it is cancelled or times out.
class udp_socket : public detail::socket_base<detail::descriptor_owner> {
 public:
  udp_socket() = default;

  /// Takes what `tcp_listener::bind` does. Throws `std::system_error`.
  static udp_socket bind(const endpoint& local, const bind_options& options = {}) {
    return udp_socket(detail::bind_ip_socket(local, SOCK_DGRAM, options));
  }

  /// Takes over a UDP socket, and makes it non-blocking and close-on-exec. For anything else it
  /// throws `std::system_error`, and the caller keeps `fd`.
  static udp_socket adopt(int fd) {
    const address local(detail::prepare_foreign_socket(fd, SOCK_DGRAM, false, false));
    return udp_socket(detail::descriptor_handle::make<detail::ip_socket_state>(
        detail::kernel_calls(), fd, local));
  }

  /// Makes `peer` the only source, and the target of `send`. Nothing is sent, so it is not awaited.
  /// Throws `std::system_error`.
  void connect(const address& peer) {
    detail::with_number(*handle_, "connect",
                        [&](int fd) { return handle_->calls.connect(fd, peer.native()); });
  }
  void connect(std::string_view peer) { connect(address(peer)); }

  /// These throw `std::system_error`; `peer_address` does unless it is connected.
  address local_address() const { return address(detail::local_name_of(*handle_)); }
  address peer_address() const { return address(detail::peer_name_of(*handle_)); }

  /// Waits for a datagram, and gives its size and its sender. One that is larger than `buffer` is
  /// consumed, fills it, and fails with `EMSGSIZE`.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] auto recv_from(Buffer&& buffer) {
    return detail::receive_datagram<datagram>(*handle_, detail::bytes_to_read(buffer));
  }

  /// The same, giving only the size.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] auto recv(Buffer&& buffer) {
    return detail::receive_datagram<std::size_t>(*handle_, detail::bytes_to_read(buffer));
  }

  /// Sends one datagram to a numeric address, and gives its size. Fails with `EMSGSIZE` if it is
  /// too large.
  template <byte_range Bytes>
  [[nodiscard("await it")]] auto send_to(Bytes&& bytes, const address& to) {
    return sending(std::forward<Bytes>(bytes), to);
  }
  template <byte_range Bytes>
  [[nodiscard("await it")]] auto send_to(Bytes&& bytes, std::string_view to) {
    return sending(std::forward<Bytes>(bytes), address(to));
  }

  /// The same, to the peer that `connect` named.
  template <byte_range Bytes>
  [[nodiscard("await it")]] auto send(Bytes&& bytes) {
    return sending(std::forward<Bytes>(bytes), std::nullopt);
  }

 private:
  explicit udp_socket(detail::descriptor_handle handle) noexcept : socket_base(std::move(handle)) {}

  template <class Bytes>
  auto sending(Bytes&& bytes, const std::optional<address>& to) {
    return detail::send_datagram(*handle_, detail::keep_bytes(std::forward<Bytes>(bytes)), to);
  }
};

}  // namespace weft
