#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>
#include <weft/core/task_local.hpp>
#include <weft/detail/os/system_calls.hpp>
#include <weft/sim/protocols.hpp>

namespace weft::detail {

/// The host on which a task's new sockets are. A task without one is on "main".
WEFT_PROCESS_WIDE inline const task_local<host_id> task_host;

inline host_id current_host() noexcept {
  const host_id* host = task_host.get();
  return host != nullptr ? *host : 0;
}

/// Stands in for the kernel: the descriptors, and the system calls on them.
///
/// A socket may outlive its simulation, and will then still close itself here. So this object lives
/// until it has been retired and has no descriptor left.
class sim_network final : public system_calls {
 public:
  struct retire {
    void operator()(sim_network* network) const noexcept;
  };
  using owner = std::unique_ptr<sim_network, retire>;

  /// It serves the calling thread until it is retired.
  static owner make(const sim_clock& time, const sim_options& chosen);

  sim_wire& wire() noexcept { return protocols_->wire; }

  /// Null unless it is one of this simulation's.
  sim_socket* find(int fd) const noexcept;

  int socket(int family, int type) noexcept override;
  int socket_pair(int type, int (&ends)[2]) noexcept override;
  int bind(int fd, const socket_name& local) noexcept override;
  int listen(int fd, int backlog) noexcept override;
  int accept(int fd, socket_name& peer) noexcept override;
  int connect(int fd, const socket_name& peer) noexcept override;
  int receive(int fd, void* data, std::size_t size, int flags) noexcept override;
  int send(int fd, const void* data, std::size_t size, int flags) noexcept override;
  int receive_message(int fd, msghdr& message, int flags) noexcept override;
  int send_message(int fd, const msghdr& message, int flags) noexcept override;
  int shutdown(int fd, int how) noexcept override;
  int close(int fd) noexcept override;
  int get_option(int fd, int level, int name, void* value, socklen_t size) noexcept override;
  int set_option(int fd, int level, int name, const void* value, socklen_t size) noexcept override;
  int local_name(int fd, socket_name& local) noexcept override;
  int peer_name(int fd, socket_name& peer) noexcept override;
  int poll(int fd, int events) noexcept override;
  int resolve(const char* host, std::vector<socket_name>& found) override;
  void require_kernel(std::string_view feature) override;

 private:
  /// Far above the kernel's usual numbers, so a system call on a `native_handle` hits nothing.
  static constexpr int first_descriptor = 1'100'000'000;

  sim_network() = default;
  int open(std::shared_ptr<sim_socket> socket);

  /// Gives `action(socket)`, or `-EBADF`.
  template <class Action>
  int with_socket(int fd, Action action) {
    sim_socket* found = find(fd);
    return found != nullptr ? action(*found) : -EBADF;
  }

  std::optional<sim_protocols> protocols_;  // Empty once it is retired.
  std::map<int, std::shared_ptr<sim_socket>> descriptors_;
  int next_descriptor_ = first_descriptor;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/sim/network.ipp>
#endif
