#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <string_view>
#include <vector>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/slot.hpp>

namespace weft::detail {

/// The result of a system call that has just returned, with an error negated.
inline int or_negated_errno(ssize_t result) noexcept {
  return result < 0 ? -errno : static_cast<int>(result);
}

/// A socket address of any family, as the kernel takes and gives it.
struct socket_name {
  socket_name() noexcept {}  // NOLINT(modernize-use-equals-default): must not zero.

  sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&bytes); }
  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&bytes); }

  sockaddr_storage bytes;
  socklen_t size = sizeof(sockaddr_storage);
};

/// Every call that sockets make. This class is the kernel; a simulator overrides it.
///
/// Each gives what the system call of its name does, with errors negated. None waits, except
/// `resolve`. New descriptors are non-blocking and close-on-exec, and nothing raises `SIGPIPE`.
class system_calls : immovable {
 public:
  virtual ~system_calls() = default;

  virtual int socket(int family, int type) noexcept;
  virtual int socket_pair(int type, int (&ends)[2]) noexcept;
  virtual int bind(int fd, const socket_name& local) noexcept;
  virtual int listen(int fd, int backlog) noexcept;
  virtual int accept(int fd, socket_name& peer) noexcept;
  virtual int connect(int fd, const socket_name& peer) noexcept;
  virtual int receive(int fd, void* data, std::size_t size, int flags) noexcept;
  virtual int send(int fd, const void* data, std::size_t size, int flags) noexcept;
  virtual int receive_message(int fd, msghdr& message, int flags) noexcept;
  virtual int send_message(int fd, const msghdr& message, int flags) noexcept;
  virtual int shutdown(int fd, int how) noexcept;
  virtual int close(int fd) noexcept;
  virtual int get_option(int fd, int level, int name, void* value, socklen_t size) noexcept;
  virtual int set_option(int fd, int level, int name, const void* value, socklen_t size) noexcept;
  virtual int local_name(int fd, socket_name& local) noexcept;
  virtual int peer_name(int fd, socket_name& peer) noexcept;

  /// Those of `events`, `POLLERR` and `POLLHUP` that hold now, or `-EAGAIN` if none does.
  virtual int poll(int fd, int events) noexcept;

  /// Adds the addresses of `host` to `found`. Gives 0 or an `EAI_` code. It may block.
  virtual int resolve(const char* host, std::vector<socket_name>& found);

  /// Called before anything that goes past this seam, such as "file::open". An override that
  /// cannot stand in for `feature` throws an error that names it.
  virtual void require_kernel(std::string_view /*feature*/) {}
};

/// The kernel's.
WEFT_PROCESS_WIDE inline system_calls& kernel_calls() noexcept {
  static storage<system_calls> place;  // Never destroyed: a socket may be closed during exit.
  static system_calls& kernel = place.construct();
  return kernel;
}

/// While set, the descriptors that this thread makes use it, for all their life.
WEFT_PROCESS_WIDE inline thread_local system_calls* virtual_calls = nullptr;

/// The calling thread's. Not inlined, so no coroutine keeps a thread-local's address.
[[gnu::noinline]] inline system_calls& current_calls() noexcept {
  asm volatile("");
  return virtual_calls != nullptr ? *virtual_calls : kernel_calls();
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/detail/os/system_calls.ipp>
#endif
