#pragma once

#include <algorithm>
#include <weft/sim/protocols.hpp>

namespace weft::detail {

WEFT_INLINE address sim_protocols::destination(const address& target) {
  if (!target.is_unspecified()) return target;
  return {target.is_v6() ? "::1" : "127.0.0.1", target.port()};
}

WEFT_INLINE address sim_protocols::source_for(const sim_socket& socket,
                                              const address& target) const {
  if (!socket.local.is_unspecified()) return socket.local;
  const address any(target.is_v6() ? "::" : "0.0.0.0", 0);
  const address own = target.is_loopback() ? destination(any) : wire.address_of(socket.host);
  return own.with_port(socket.local.port());
}

WEFT_INLINE void sim_protocols::close(sim_socket& socket) {
  ports.release(socket);
  for (const auto& unaccepted : std::exchange(socket.arrivals, {})) {
    if (unaccepted->state == sim_socket::stage::connected) send_reset(*unaccepted);
    unaccepted->state = sim_socket::stage::closed;
  }
  const auto before = std::exchange(socket.state, sim_socket::stage::closed);
  if (socket.type != SOCK_STREAM || before != sim_socket::stage::connected) return;

  const auto lingering = socket.option<linger>(SOL_SOCKET, SO_LINGER);
  const bool abortive = !socket.is_unix() && lingering.l_onoff != 0 && lingering.l_linger == 0;
  if (abortive || socket.inbox.size() > 0) {
    send_reset(socket);
  } else if (socket.is_unix()) {
    transmit(socket, [](sim_socket& peer) { peer.fail(0); });
  } else {
    end_writing(socket);
  }
}

WEFT_INLINE std::size_t sim_protocols::size_of(pieces all) noexcept {
  std::size_t size = 0;
  for (const iovec& piece : all) size += piece.iov_len;
  return size;
}

WEFT_INLINE std::string sim_protocols::gather(pieces source, std::size_t size) {
  std::string bytes;
  for (const iovec& piece : source)
    if (const std::size_t count = std::min(piece.iov_len, size - bytes.size()))
      bytes.append(static_cast<const char*>(piece.iov_base), count);
  return bytes;
}

WEFT_INLINE void sim_protocols::scatter(std::string_view bytes, pieces target) noexcept {
  for (const iovec& piece : target)
    bytes.remove_prefix(bytes.copy(static_cast<char*>(piece.iov_base), piece.iov_len));
}

}  // namespace weft::detail
