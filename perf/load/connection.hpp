#pragma once

#include "support/program.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <memory>
#include <span>

namespace perf {

/// A blocking socket connected to a port on loopback. Any failure ends the program.
class connection {
 public:
  explicit connection(std::size_t port, int type = SOCK_STREAM)
      : descriptor_(socket(AF_INET, type, 0)) {
    check(descriptor_ >= 0, "a socket can be opened");
    const timeval patience{.tv_sec = 10, .tv_usec = 0};
    set_option(SOL_SOCKET, SO_RCVTIMEO, patience);
    set_option(SOL_SOCKET, SO_SNDTIMEO, patience);
    if (type == SOCK_STREAM) {
      set_option(IPPROTO_TCP, TCP_NODELAY, 1);
      // Closing by reset leaves no port in TIME_WAIT for later rounds to run short of.
      set_option(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
    }
    sockaddr_in server{};
    server.sin_family = AF_INET;
    server.sin_port = htons(static_cast<std::uint16_t>(port));
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    check(connect(descriptor_, reinterpret_cast<sockaddr*>(&server), sizeof server) == 0,
          "the server takes a connection");
  }

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  void start_tls(SSL_CTX* context) {
    tls_.reset(SSL_new(context));
    SSL_set_fd(tls_.get(), descriptor_);
    check(SSL_connect(tls_.get()) == 1, "the TLS handshake succeeds");
  }

  void write_all(std::span<const std::byte> bytes) {
    const int size = static_cast<int>(bytes.size());
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), bytes.data(), size)
                              : send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    check(sent == size, "the server takes a request");
  }

  void read_exact(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t got = tls_ ? SSL_read(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                               : recv(descriptor_, bytes.data(), bytes.size(), 0);
      check(got > 0, "the server replies");
      bytes = bytes.subspan(static_cast<std::size_t>(got));
    }
  }

 private:
  template <class Value>
  void set_option(int level, int name, const Value& value) {
    check(setsockopt(descriptor_, level, name, &value, sizeof value) == 0, "an option can be set");
  }

  int descriptor_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace perf
