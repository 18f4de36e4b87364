#pragma once

#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <weft/detail/os/system_calls.hpp>

namespace weft::detail {

WEFT_INLINE int system_calls::socket(int family, int type) noexcept {
  return or_negated_errno(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

WEFT_INLINE int system_calls::socket_pair(int type, int (&ends)[2]) noexcept {
  return or_negated_errno(::socketpair(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
}

WEFT_INLINE int system_calls::bind(int fd, const socket_name& local) noexcept {
  return or_negated_errno(::bind(fd, local.get(), local.size));
}

WEFT_INLINE int system_calls::listen(int fd, int backlog) noexcept {
  return or_negated_errno(::listen(fd, backlog));
}

WEFT_INLINE int system_calls::accept(int fd, socket_name& peer) noexcept {
  return or_negated_errno(::accept4(fd, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

WEFT_INLINE int system_calls::connect(int fd, const socket_name& peer) noexcept {
  return or_negated_errno(::connect(fd, peer.get(), peer.size));
}

WEFT_INLINE int system_calls::receive(int fd, void* data, std::size_t size, int flags) noexcept {
  return or_negated_errno(::recv(fd, data, size, flags | MSG_DONTWAIT));
}

WEFT_INLINE int system_calls::send(int fd, const void* data, std::size_t size, int flags) noexcept {
  return or_negated_errno(::send(fd, data, size, flags | MSG_DONTWAIT | MSG_NOSIGNAL));
}

/// Whether `recvfrom` or `sendto` will do, which spare the kernel two copies of headers.
WEFT_INLINE bool is_plain(const msghdr& message) noexcept {
  return message.msg_iovlen == 1 && message.msg_controllen == 0;
}

WEFT_INLINE int system_calls::receive_message(int fd, msghdr& message, int flags) noexcept {
  if (is_plain(message)) {
    const iovec& piece = *message.msg_iov;
    return or_negated_errno(::recvfrom(fd, piece.iov_base, piece.iov_len, flags | MSG_DONTWAIT,
                                       static_cast<sockaddr*>(message.msg_name),
                                       &message.msg_namelen));
  }
  return or_negated_errno(::recvmsg(fd, &message, flags | MSG_DONTWAIT));
}

WEFT_INLINE int system_calls::send_message(int fd, const msghdr& message, int flags) noexcept {
  flags |= MSG_DONTWAIT | MSG_NOSIGNAL;
  if (is_plain(message)) {
    const iovec& piece = *message.msg_iov;
    return or_negated_errno(::sendto(fd, piece.iov_base, piece.iov_len, flags,
                                     static_cast<sockaddr*>(message.msg_name),
                                     message.msg_namelen));
  }
  return or_negated_errno(::sendmsg(fd, &message, flags));
}

WEFT_INLINE int system_calls::shutdown(int fd, int how) noexcept {
  return or_negated_errno(::shutdown(fd, how));
}

WEFT_INLINE int system_calls::close(int fd) noexcept {
  const int result = or_negated_errno(::close(fd));
  return result == -EINTR ? 0 : result;  // Linux has closed it all the same.
}

WEFT_INLINE int system_calls::get_option(int fd, int level, int name, void* value,
                                         socklen_t size) noexcept {
  return or_negated_errno(::getsockopt(fd, level, name, value, &size));
}

WEFT_INLINE int system_calls::set_option(int fd, int level, int name, const void* value,
                                         socklen_t size) noexcept {
  return or_negated_errno(::setsockopt(fd, level, name, value, size));
}

WEFT_INLINE int system_calls::local_name(int fd, socket_name& local) noexcept {
  return or_negated_errno(::getsockname(fd, local.get(), &local.size));
}

WEFT_INLINE int system_calls::peer_name(int fd, socket_name& peer) noexcept {
  return or_negated_errno(::getpeername(fd, peer.get(), &peer.size));
}

WEFT_INLINE int system_calls::poll(int fd, int events) noexcept {
  pollfd entry{fd, static_cast<short>(events), 0};
  if (::poll(&entry, 1, 0) < 0) return errno == EINTR ? -EAGAIN : -errno;
  if ((entry.revents & POLLNVAL) != 0) return -EBADF;
  return entry.revents != 0 ? entry.revents : -EAGAIN;
}

WEFT_INLINE int system_calls::resolve(const char* host, std::vector<socket_name>& found) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;  // Otherwise each address comes once for each protocol.
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host, nullptr, &hints, &first)) return error;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    socket_name& name = found.emplace_back();
    name.size = each->ai_addrlen;
    std::memcpy(&name.bytes, each->ai_addr, name.size);
  }
  return 0;
}

}  // namespace weft::detail
