#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <weft/detail/base/check.hpp>
#include <weft/net/socket.hpp>

namespace weft::detail {

WEFT_COLD WEFT_INLINE int checked_call(int result, const char* verb, const std::string& subject) {
  if (result >= 0) return result;
  throw_errno(-result, verb + (' ' + subject));
}

/// Makes `fd` serve `local`, which then has the port that the system chose. Gives 0 or an error.
WEFT_COLD WEFT_INLINE int bind_to(system_calls& calls, int fd, address& local, int type,
                                  const bind_options& options) noexcept {
  int result = 0;
  const auto set = [&](int level, int name, int value) {
    if (result == 0) result = calls.set_option(fd, level, name, &value, sizeof value);
  };
  if (local.is_v6()) set(IPPROTO_IPV6, IPV6_V6ONLY, options.v6_only ? 1 : 0);
  if (options.reuse_port) set(SOL_SOCKET, SO_REUSEPORT, 1);
  if (type == SOCK_STREAM && options.reuse_address) set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (type == SOCK_STREAM) set(IPPROTO_TCP, TCP_NODELAY, 1);  // Its connections inherit this.
  if (result == 0) result = calls.bind(fd, local.native());
  if (result == 0 && type == SOCK_STREAM) result = calls.listen(fd, options.backlog);
  socket_name bound;
  if (result == 0) result = calls.local_name(fd, bound);
  if (result == 0) local = address(bound);
  return result;
}

WEFT_COLD WEFT_INLINE descriptor_handle bind_ip_socket(const endpoint& local, int type,
                                                       const bind_options& options) {
  system_calls& calls = current_calls();
  std::vector<address> choices = local.known();
  if (choices.empty() && !local.is_malformed()) {
    if (const std::error_code error = local.look_up(calls, choices))
      throw_error(error, "bind " + local.to_string());
  }
  int result = -EINVAL;
  for (address& choice : choices) {
    const int fd = calls.socket(choice.is_v6() ? AF_INET6 : AF_INET, type);
    result = fd < 0 ? fd : bind_to(calls, fd, choice, type, options);
    if (result == 0) return descriptor_handle::make<ip_socket_state>(calls, fd, choice);
    if (fd >= 0) calls.close(fd);
    if (!is_unusable_here(-result)) break;  // A port that is taken must not be dodged.
  }
  throw_errno(-result, "bind " + local.to_string());
}

WEFT_INLINE socket_name prepare_foreign_socket(int fd, int type, bool listening, bool is_unix) {
  system_calls& calls = kernel_calls();
  const std::string subject = "descriptor " + std::to_string(fd);
  const auto option = [&](int name) {
    int value = 0;
    checked_call(calls.get_option(fd, SOL_SOCKET, name, &value, sizeof value), "adopt", subject);
    return value;
  };
  const int family = option(SO_DOMAIN);
  if ((is_unix ? family != AF_UNIX : family != AF_INET && family != AF_INET6) ||
      option(SO_TYPE) != type || (option(SO_ACCEPTCONN) != 0) != listening)
    checked_call(-EINVAL, "adopt", subject + ", which is another kind of socket");
  socket_name name;
  const bool connected = type == SOCK_STREAM && !listening;
  checked_call(connected ? calls.peer_name(fd, name) : calls.local_name(fd, name), "adopt",
               subject);
  prepare_foreign_descriptor(fd);
  return name;
}

WEFT_INLINE socket_name local_name_of(descriptor_state& socket) {
  socket_name name;
  with_number(socket, "get the local address of",
              [&](int fd) { return socket.calls.local_name(fd, name); });
  return name;
}

WEFT_INLINE socket_name peer_name_of(descriptor_state& socket) {
  socket_name name;
  with_number(socket, "get the peer address of",
              [&](int fd) { return socket.calls.peer_name(fd, name); });
  return name;
}

WEFT_INLINE close_operation socket_stream::reset() noexcept {
  try {
    if (is_open()) set_option(SOL_SOCKET, SO_LINGER, linger{1, 0});
  } catch (const std::system_error&) {
    // Another thread has closed it meanwhile.
  }
  return close();
}

}  // namespace weft::detail
