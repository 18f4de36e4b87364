#pragma once

#include <netinet/in.h>

#include <cerrno>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>
#include <weft/sim/socket.hpp>

namespace weft::detail {

/// Which socket has which port or path, on each host. Errors are negated.
class sim_ports : immovable {
 public:
  explicit sim_ports(sim_wire& wire) noexcept : wire_(wire) {}

  /// Port 0 picks a free one.
  int bind(sim_socket& socket, address local) {
    if (wire_.route(socket.host, local) != socket.host) return -EADDRNOTAVAIL;
    if (local.port() == 0) local = local.with_port(free_port(socket));
    if (local.port() == 0) return -EADDRINUSE;
    socket.local = local;
    for (auto [at, end] = ports_.equal_range(key_of(socket)); at != end; ++at) {
      if (!conflict(socket, *at->second)) continue;
      socket.local = {};
      return -EADDRINUSE;
    }
    ports_.emplace(key_of(socket), &socket);
    return 0;
  }

  /// A path is free again after its close, as no `unlink` can reach it.
  int bind(sim_socket& socket, const std::string& path) {
    sim_socket*& holder = paths_[{socket.host, path}];
    if (holder != nullptr) return -EADDRINUSE;
    holder = &socket;
    socket.local_path = path;
    return 0;
  }

  void release(const sim_socket& socket) noexcept {
    const auto path = paths_.find({socket.host, socket.local_path});
    if (path != paths_.end() && path->second == &socket) path->second = nullptr;
    for (auto [at, end] = ports_.equal_range(key_of(socket)); at != end; ++at) {
      if (at->second != &socket) continue;
      ports_.erase(at);
      return;
    }
  }

  /// The listener or datagram socket that gets what `source` sends to `target`, or null.
  sim_socket* find(host_id host, int type, const address& target, const address& source) const {
    std::vector<sim_socket*> found;
    for (auto [at, end] = ports_.equal_range({host, type, target.port()}); at != end; ++at) {
      sim_socket& each = *at->second;
      const bool open = type == SOCK_STREAM
                            ? each.state == sim_socket::stage::listening
                            : each.state == sim_socket::stage::fresh || each.remote == source;
      if (open && covers(each, target)) found.push_back(&each);
    }
    // Of sockets that share a port, one source always reaches the same.
    return found.empty() ? nullptr : found[source.port() % found.size()];
  }

  /// The listener at `path`, or else null and the error.
  std::pair<sim_socket*, int> find(host_id host, const std::string& path) const {
    const auto found = paths_.find({host, path});
    if (found == paths_.end()) return {nullptr, path.starts_with('\0') ? -ECONNREFUSED : -ENOENT};
    if (found->second == nullptr || found->second->state != sim_socket::stage::listening)
      return {nullptr, -ECONNREFUSED};
    return {found->second, 0};
  }

 private:
  using key = std::tuple<host_id, int, std::uint16_t>;

  /// Linux's default `ip_local_port_range`.
  static constexpr unsigned first_ephemeral = 32768;
  static constexpr unsigned ephemeral_count = 28232;

  static key key_of(const sim_socket& socket) noexcept {
    return {socket.host, socket.type, socket.local.port()};
  }

  static bool covers(const sim_socket& socket, const address& target) {
    if (!socket.local.is_unspecified()) return socket.local == target;
    return socket.local.is_v6() == target.is_v6() ||
           (socket.local.is_v6() && socket.option(IPPROTO_IPV6, IPV6_V6ONLY) == 0);
  }

  static bool conflict(const sim_socket& newcomer, const sim_socket& holder) {
    const auto both = [&](int name) {
      return newcomer.option(SOL_SOCKET, name) != 0 && holder.option(SOL_SOCKET, name) != 0;
    };
    return (covers(newcomer, holder.local) || covers(holder, newcomer.local)) &&
           !both(SO_REUSEPORT) &&
           !(both(SO_REUSEADDR) && holder.state != sim_socket::stage::listening);
  }

  /// 0 if there is none.
  std::uint16_t free_port(const sim_socket& socket) {
    const unsigned start = wire_.dice.below(ephemeral_count);
    for (unsigned offset = 0; offset < ephemeral_count; ++offset) {
      const auto port =
          static_cast<std::uint16_t>(first_ephemeral + (start + offset) % ephemeral_count);
      if (!ports_.contains({socket.host, socket.type, port})) return port;
    }
    return 0;
  }

  sim_wire& wire_;
  std::multimap<key, sim_socket*> ports_;
  std::map<std::pair<host_id, std::string>, sim_socket*> paths_;  // Null once it has been closed.
};

}  // namespace weft::detail
