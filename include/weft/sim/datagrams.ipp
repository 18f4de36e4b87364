#pragma once

#include <algorithm>
#include <weft/sim/protocols.hpp>

namespace weft::detail {

/// What a datagram takes of its receiver's buffer. The kernel, too, charges for more than the
/// bytes.
WEFT_INLINE std::size_t charge_for(const sim_socket::parcel& parcel) noexcept {
  return parcel.bytes.size() + 256;
}

WEFT_INLINE int sim_protocols::associate(sim_socket& socket, const address& target) {
  if (target.is_v6() && socket.family == AF_INET) return -EAFNOSUPPORT;
  if (!wire.route(socket.host, target)) return -ENETUNREACH;
  socket.remote = destination(target);
  socket.local = source_for(socket, socket.remote);
  socket.state = sim_socket::stage::connected;
  return 0;
}

WEFT_INLINE int sim_protocols::send_to(sim_socket& socket, pieces source, const address& target) {
  if (target.is_v6() && socket.family == AF_INET) return -EAFNOSUPPORT;
  if (target.port() == 0) return -EINVAL;
  const std::size_t size = size_of(source);
  if (size > (target.is_v6() ? 65527U : 65507U)) return -EMSGSIZE;
  const auto host = wire.route(socket.host, target);
  if (!host) return -ENETUNREACH;
  if (*host != socket.host && socket.local.is_loopback()) return -EINVAL;
  if (socket.error != 0) return -std::exchange(socket.error, 0);

  const address reached = destination(target);
  const sim_socket::parcel sent{gather(source, size), source_for(socket, reached)};
  post(socket, *host, sent, reached);
  if (wire.dice.chance(wire.faults().repeated_datagrams)) post(socket, *host, sent, reached);
  return static_cast<int>(size);
}

WEFT_INLINE void sim_protocols::post(sim_socket& socket, host_id host,
                                     const sim_socket::parcel& sent, const address& target) {
  if (wire.dice.chance(wire.faults().lost_datagrams)) return;
  auto arrive = [this, sender = socket.shared_from_this(), host, sent, target] {
    if (sim_socket* receiver = ports.find(host, SOCK_DGRAM, target, sent.from)) {
      if (receiver->parcel_bytes >= receiver->receive_buffer) return;
      receiver->parcel_bytes += charge_for(sent);
      receiver->parcels.push_back(sent);
      receiver->tell_watchers();
    } else if (sender->state == sim_socket::stage::connected && sender->remote == target) {
      sender->error = ECONNREFUSED;
      sender->tell_watchers();
    }
  };
  constexpr nanoseconds longest_detour = 10 * millisecond;
  const bool strays = wire.dice.chance(wire.faults().reordered_datagrams);
  nanoseconds detour =
      strays ? after(std::max(socket.order, wire.time()), wire.dice.span(longest_detour)) : 0;
  wire.send({socket.host, host, std::move(arrive)}, strays ? detour : socket.order);
}

WEFT_INLINE int sim_protocols::receive_from(sim_socket& socket, pieces target, int flags,
                                            address& source) {
  if (socket.error != 0) return -std::exchange(socket.error, 0);
  if (socket.parcels.empty()) return -EAGAIN;
  const sim_socket::parcel& first = socket.parcels.front();
  scatter(first.bytes, target);
  source = first.from;
  const std::size_t size = first.bytes.size();
  if ((flags & MSG_PEEK) == 0) {
    socket.parcel_bytes -= charge_for(first);
    socket.parcels.pop_front();
  }
  return static_cast<int>((flags & MSG_TRUNC) != 0 ? size : std::min(size, size_of(target)));
}

}  // namespace weft::detail
