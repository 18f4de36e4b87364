#pragma once

#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <weft/sim/network.hpp>

namespace weft::detail {

WEFT_INLINE sim_network::owner sim_network::make(const sim_clock& time, const sim_options& chosen) {
  owner made(new sim_network);
  made->protocols_.emplace(time, chosen);
  virtual_calls = made.get();
  return made;
}

WEFT_INLINE void sim_network::retire::operator()(sim_network* network) const noexcept {
  virtual_calls = nullptr;
  network->protocols_.reset();
  if (network->descriptors_.empty()) delete network;
}

WEFT_INLINE sim_socket* sim_network::find(int fd) const noexcept {
  const auto found = descriptors_.find(fd);
  return protocols_ && found != descriptors_.end() ? found->second.get() : nullptr;
}

WEFT_INLINE int sim_network::open(std::shared_ptr<sim_socket> socket) {
  descriptors_.emplace(next_descriptor_, std::move(socket));
  return next_descriptor_++;
}

WEFT_INLINE int sim_network::socket(int family, int type) noexcept {
  return open(std::make_shared<sim_socket>(current_host(), family, type));
}

WEFT_INLINE int sim_network::socket_pair(int type, int (&ends)[2]) noexcept {
  for (int& end : ends) {
    end = socket(AF_UNIX, type);
    find(end)->state = sim_socket::stage::connected;
  }
  sim_protocols::join(*find(ends[0]), *find(ends[1]));
  return 0;
}

WEFT_INLINE int sim_network::close(int fd) noexcept {
  const auto closed = descriptors_.extract(fd);
  if (closed.empty()) return -EBADF;
  if (protocols_) {
    protocols_->close(*closed.mapped());
  } else if (descriptors_.empty()) {
    delete this;
  }
  return 0;
}

WEFT_INLINE std::string sim_path_of(const socket_name& name) {
  constexpr std::size_t offset = offsetof(sockaddr_un, sun_path);
  return {reinterpret_cast<const char*>(&name.bytes) + offset, name.size - offset};
}

WEFT_INLINE socket_name sim_name_of(const sim_socket& socket, const address& where,
                                    const std::string& path) noexcept {
  if (!socket.is_unix()) return where.native();
  sockaddr_un made{AF_UNIX, {}};
  socket_name name;
  name.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) +
                                     path.copy(made.sun_path, sizeof made.sun_path));
  std::memcpy(&name.bytes, &made, sizeof made);
  return name;
}

WEFT_INLINE int sim_network::bind(int fd, const socket_name& local) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    sim_ports& ports = protocols_->ports;
    return found.is_unix() ? ports.bind(found, sim_path_of(local))
                           : ports.bind(found, address(local));
  });
}

WEFT_INLINE int sim_network::listen(int fd, int backlog) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    constexpr unsigned somaxconn = 4096;
    found.state = sim_socket::stage::listening;
    found.backlog = std::min(static_cast<unsigned>(backlog), somaxconn);
    return 0;
  });
}

WEFT_INLINE int sim_network::accept(int fd, socket_name& peer) noexcept {
  return with_socket(fd, [&](sim_socket& listener) {
    if (listener.arrivals.empty()) return -EAGAIN;
    if (wire().dice.chance(wire().faults().emfile)) return -EMFILE;
    const auto accepted = std::move(listener.arrivals.front());
    listener.arrivals.pop_front();
    peer = sim_name_of(*accepted, accepted->remote, accepted->remote_path);
    return open(accepted);
  });
}

WEFT_INLINE int sim_network::connect(int fd, const socket_name& peer) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    if (found.type == SOCK_DGRAM) return protocols_->associate(found, address(peer));
    // Here and not in `socket`, so that it spares the binds with which a test sets itself up.
    if (wire().dice.chance(wire().faults().emfile)) return -EMFILE;
    return found.is_unix() ? protocols_->connect(found, sim_path_of(peer))
                           : protocols_->connect(found, address(peer));
  });
}

WEFT_INLINE int sim_network::receive(int fd, void* data, std::size_t size, int flags) noexcept {
  iovec piece{data, size};
  msghdr message{nullptr, 0, &piece, 1, nullptr, 0, 0};
  return receive_message(fd, message, flags);
}

WEFT_INLINE int sim_network::send(int fd, const void* data, std::size_t size, int flags) noexcept {
  iovec piece{const_cast<void*>(data), size};
  return send_message(fd, {nullptr, 0, &piece, 1, nullptr, 0, 0}, flags);
}

WEFT_INLINE int sim_network::receive_message(int fd, msghdr& message, int flags) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    const sim_protocols::pieces target(message.msg_iov, message.msg_iovlen);
    if (found.type == SOCK_STREAM) return protocols_->read(found, target, flags);
    address source;
    const int result = sim_protocols::receive_from(found, target, flags, source);
    if (result >= 0 && message.msg_name != nullptr) {
      const socket_name name = source.native();
      std::memcpy(message.msg_name, &name.bytes, std::min(message.msg_namelen, name.size));
      message.msg_namelen = name.size;
    }
    return result;
  });
}

WEFT_INLINE int sim_network::send_message(int fd, const msghdr& message, int /*flags*/) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    const sim_protocols::pieces source(message.msg_iov, message.msg_iovlen);
    if (found.type == SOCK_STREAM) return protocols_->write(found, source);
    if (message.msg_name == nullptr)
      return found.state == sim_socket::stage::connected
                 ? protocols_->send_to(found, source, found.remote)
                 : -EDESTADDRREQ;
    socket_name name;
    std::memcpy(&name.bytes, message.msg_name, message.msg_namelen);
    return protocols_->send_to(found, source, address(name));
  });
}

WEFT_INLINE int sim_network::shutdown(int fd, int how) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    return how == SHUT_WR ? protocols_->end_writing(found) : -EOPNOTSUPP;
  });
}

WEFT_INLINE int sim_network::get_option(int fd, int level, int name, void* value,
                                        socklen_t size) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    const auto give = [&](const void* bytes, std::size_t count) {
      std::memset(value, 0, size);
      std::memcpy(value, bytes, std::min<std::size_t>(count, size));
      return 0;
    };
    const auto give_number = [&](auto number) {
      const int whole = static_cast<int>(number);
      return give(&whole, sizeof whole);
    };
    switch (level == SOL_SOCKET ? name : -1) {
      case SO_ERROR:
        return give_number(std::exchange(found.error, 0));
      case SO_TYPE:
        return give_number(found.type);
      case SO_DOMAIN:
        return give_number(found.family);
      case SO_ACCEPTCONN:
        return give_number(found.state == sim_socket::stage::listening);
      case SO_SNDBUF:
        return give_number(found.send_buffer);
      case SO_RCVBUF:
        return give_number(found.receive_buffer);
    }
    const std::string& kept = found.options[{level, name}];
    return give(kept.data(), kept.size());
  });
}

WEFT_INLINE int sim_network::set_option(int fd, int level, int name, const void* value,
                                        socklen_t size) noexcept {
  return with_socket(fd, [&](sim_socket& found) {
    found.options[{level, name}].assign(static_cast<const char*>(value), size);
    if (level != SOL_SOCKET || (name != SO_SNDBUF && name != SO_RCVBUF)) return 0;
    // The kernel, too, doubles the size and keeps it within bounds.
    const auto asked =
        static_cast<std::size_t>(std::clamp(found.option(level, name), 1024, 212992));
    (name == SO_SNDBUF ? found.send_buffer : found.receive_buffer) = 2 * asked;
    found.tell_watchers();
    if (const auto peer = found.peer.lock()) peer->tell_watchers();
    return 0;
  });
}

WEFT_INLINE int sim_network::local_name(int fd, socket_name& local) noexcept {
  return with_socket(fd, [&](const sim_socket& found) {
    local = sim_name_of(found, found.local, found.local_path);
    return 0;
  });
}

WEFT_INLINE int sim_network::peer_name(int fd, socket_name& peer) noexcept {
  return with_socket(fd, [&](const sim_socket& found) {
    if (found.state != sim_socket::stage::connected && !found.is_unix()) return -ENOTCONN;
    peer = sim_name_of(found, found.remote, found.remote_path);
    return 0;
  });
}

WEFT_INLINE int sim_network::poll(int fd, int events) noexcept {
  return with_socket(fd, [&](const sim_socket& found) {
    const int holding = found.events_for(events);
    return holding != 0 ? holding : -EAGAIN;
  });
}

WEFT_INLINE int sim_network::resolve(const char* host, std::vector<socket_name>& found) {
  const auto known = wire().find_host(host);
  if (!known) return EAI_NONAME;
  found.push_back(wire().address_of(*known).native());
  return 0;
}

WEFT_INLINE void sim_network::require_kernel(std::string_view feature) {
  throw std::logic_error(fmt::format("weft: {} is not simulated", feature));
}

}  // namespace weft::detail
