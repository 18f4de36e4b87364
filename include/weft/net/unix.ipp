#pragma once

#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <weft/detail/os/clock.hpp>
#include <weft/net/unix.hpp>

namespace weft {

namespace detail {

inline constexpr std::size_t unix_path_offset = offsetof(sockaddr_un, sun_path);

/// Gives 0 or a negated error.
WEFT_INLINE int make_unix_name(std::string_view path, socket_name& name) noexcept {
  sockaddr_un made{AF_UNIX, {}};
  const bool abstract = path.starts_with('@') || path.starts_with('\0');
  if (path.empty() || (!abstract && path.find('\0') != std::string_view::npos)) return -EINVAL;
  if (path.size() >= sizeof made.sun_path) return -ENAMETOOLONG;
  path.copy(made.sun_path, path.size());
  if (abstract) made.sun_path[0] = '\0';
  std::memcpy(&name.bytes, &made, sizeof made);
  name.size = static_cast<socklen_t>(unix_path_offset + path.size() + (abstract ? 0 : 1));
  return 0;
}

WEFT_INLINE std::string unix_path_of(const socket_name& name) {
  if (name.size <= unix_path_offset) return {};
  const std::string_view path(reinterpret_cast<const char*>(&name.bytes) + unix_path_offset,
                              name.size - unix_path_offset);
  if (path.front() == '\0') return '@' + std::string(path.substr(1));
  return std::string(path.substr(0, path.find('\0')));
}

/// Sets `error` to 0, or to a negated error and gives an empty handle.
WEFT_INLINE descriptor_handle open_unix_socket(const std::string& path, int& error) {
  system_calls& calls = current_calls();
  const int fd = calls.socket(AF_UNIX, SOCK_STREAM);
  error = std::min(fd, 0);
  return fd < 0 ? descriptor_handle() : descriptor_handle::make(calls, fd, transport::socket, path);
}

WEFT_INLINE descriptor_handle adopt_unix_socket(int fd, bool listening) {
  std::string path = unix_path_of(prepare_foreign_socket(fd, SOCK_STREAM, listening, true));
  return descriptor_handle::make(kernel_calls(), fd, transport::socket, std::move(path));
}

WEFT_INLINE bool unix_connect_operation::start(worker& self) {
  int result = make_unix_name(path_, peer_);
  if (result == 0) socket_ = open_unix_socket(path_, result);
  status = static_cast<std::int16_t>(-result);
  return status != 0 || retry(self);
}

WEFT_INLINE bool unix_connect_operation::retry(worker& /*self*/) noexcept {
  const int result = socket_->calls.connect(socket_->fd, peer_);
  if (result != -EAGAIN) {
    status = static_cast<std::int16_t>(-result);
    return true;
  }
  timer_.deadline = now() + std::exchange(pause_, std::min(pause_ * 2, longest_pause));
  return false;
}

WEFT_INLINE bool unix_connect_operation::withdraw(worker& self) noexcept {
  if (!std::exchange(timer_.fired, false)) return true;
  wake(&self, *this);  // Only a retry may park with an alarm again.
  return false;
}

WEFT_INLINE unix_stream unix_connect_operation::value() noexcept {
  return unix_stream(std::move(socket_));
}

}  // namespace detail

WEFT_COLD WEFT_INLINE detail::unix_connect_operation unix_stream::connect(const file_path& path) {
  return detail::unix_connect_operation(path.text());
}

WEFT_INLINE unix_stream unix_stream::accepted(detail::system_calls& calls, int fd,
                                              const detail::socket_name& /*peer*/) {
  return unix_stream(detail::descriptor_handle::make(calls, fd, detail::transport::socket));
}

WEFT_INLINE std::pair<unix_stream, unix_stream> unix_stream::pair() {
  detail::system_calls& calls = detail::current_calls();
  int ends[2];
  detail::checked_call(calls.socket_pair(SOCK_STREAM, ends), "make", "a socket pair");
  unix_stream first;
  try {
    first = accepted(calls, ends[0], {});
  } catch (...) {
    calls.close(ends[1]);
    throw;
  }
  return {std::move(first), accepted(calls, ends[1], {})};
}

WEFT_INLINE unix_stream unix_stream::adopt(int fd) {
  return unix_stream(detail::adopt_unix_socket(fd, false));
}

WEFT_INLINE std::string unix_stream::local_address() const {
  return detail::unix_path_of(detail::local_name_of(*handle_));
}

WEFT_INLINE std::string unix_stream::peer_address() const {
  return detail::unix_path_of(detail::peer_name_of(*handle_));
}

WEFT_INLINE unix_listener unix_listener::bind(const file_path& path, const bind_options& options) {
  detail::socket_name local;
  detail::descriptor_handle socket;
  int result = detail::make_unix_name(path.text(), local);
  if (result == 0) socket = detail::open_unix_socket(path.text(), result);
  if (result == 0) result = socket->calls.bind(socket->fd, local);
  if (result == 0) result = socket->calls.listen(socket->fd, options.backlog);
  detail::checked_call(result, "bind", path.text());
  return unix_listener(std::move(socket));
}

WEFT_INLINE unix_listener unix_listener::adopt(int fd) {
  return unix_listener(detail::adopt_unix_socket(fd, true));
}

}  // namespace weft
