#pragma once

#include <algorithm>
#include <weft/sim/protocols.hpp>

namespace weft::detail {

WEFT_INLINE int sim_protocols::connect(sim_socket& client, const address& target) {
  client.remote = destination(target);
  const auto host = wire.route(client.host, client.remote);
  if (!host) return -ENETUNREACH;
  if (ports.bind(client, source_for(client, client.remote)) != 0) return -EADDRNOTAVAIL;
  client.remote_host = *host;
  client.state = sim_socket::stage::connecting;
  dial(client, 0);
  return -EINPROGRESS;
}

WEFT_INLINE void sim_protocols::dial(sim_socket& client, int attempt) {
  if (client.state != sim_socket::stage::connecting) return;
  const auto kept = client.shared_from_this();
  wire.send({client.host, client.remote_host, [this, kept, attempt] { answer(*kept, attempt); },
             [this, kept, attempt] { redial(*kept, attempt); }},
            client.order);
}

/// As Linux does by default: after 1 s, then twice as long each time, and it fails after 127 s.
WEFT_INLINE void sim_protocols::redial(sim_socket& client, int attempt) {
  constexpr int retries = 6;
  wire.later(second << attempt, [this, kept = client.shared_from_this(), attempt] {
    attempt < retries ? dial(*kept, attempt + 1) : kept->fail(ETIMEDOUT);
  });
}

WEFT_INLINE void sim_protocols::answer(sim_socket& client, int attempt) {
  if (client.state != sim_socket::stage::connecting) return;
  const auto kept = client.shared_from_this();
  sim_socket* listener = ports.find(client.remote_host, SOCK_STREAM, client.remote, client.local);
  if (listener == nullptr || wire.dice.chance(wire.faults().refusals)) {
    wire.send({client.remote_host, client.host, [kept] { kept->fail(ECONNREFUSED); },
               [this, kept, attempt] { redial(*kept, attempt); }},
              client.order);
    return;
  }
  if (listener->arrivals.size() > listener->backlog) return redial(client, attempt);

  const auto server = admit(*listener, client).shared_from_this();
  const auto accepted = [this, kept] {
    if (kept->state != sim_socket::stage::connecting) return send_reset(*kept);
    kept->state = sim_socket::stage::connected;
    kept->tell_watchers();
  };
  const auto unanswered = [kept, server] {
    server->gave_up = true;
    server->fail(ETIMEDOUT);
    kept->fail(ETIMEDOUT);
  };
  wire.send({server->host, client.host, accepted, unanswered, true}, server->order);
}

WEFT_INLINE int sim_protocols::connect(sim_socket& client, const std::string& path) {
  const auto [listener, error] = ports.find(client.host, path);
  if (listener == nullptr) return error;
  if (listener->arrivals.size() > listener->backlog) return -EAGAIN;
  if (wire.dice.chance(wire.faults().refusals)) return -ECONNREFUSED;
  client.remote_path = path;
  client.state = sim_socket::stage::connected;
  admit(*listener, client);
  return 0;
}

WEFT_INLINE sim_socket& sim_protocols::admit(sim_socket& listener, sim_socket& client) {
  sim_socket& server = *listener.arrivals.emplace_back(
      std::make_shared<sim_socket>(listener.host, listener.family, SOCK_STREAM));
  server.options = listener.options;
  server.send_buffer = listener.send_buffer;
  server.receive_buffer = listener.receive_buffer;
  server.local = client.remote;
  server.remote = client.local;
  server.local_path = listener.local_path;
  server.state = sim_socket::stage::connected;
  join(server, client);
  listener.tell_watchers();
  return server;
}

WEFT_INLINE void sim_protocols::join(sim_socket& one, sim_socket& other) noexcept {
  one.peer = other.weak_from_this();
  other.peer = one.weak_from_this();
  one.remote_host = other.host;
  other.remote_host = one.host;
}

WEFT_INLINE void sim_protocols::transmit(sim_socket& socket,
                                         std::function<void(sim_socket&)> effect, bool is_data) {
  const auto kept = socket.shared_from_this();
  auto arrive = [this, kept, effect = std::move(effect), is_data] {
    if (kept->gave_up) return;
    const auto peer = kept->peer.lock();
    if (peer && peer->state == sim_socket::stage::connected) {
      effect(*peer);
      peer->tell_watchers();
    } else if (is_data) {
      // The answer must not overtake what the peer sent before it went.
      const auto refused = [kept] { kept->fail(kept->saw_end ? EPIPE : ECONNRESET); };
      nanoseconds unordered = 0;
      wire.send({kept->remote_host, kept->host, refused, refused, true},
                peer ? peer->order : unordered);
    }
  };
  if (socket.is_unix()) return arrive();
  const auto lose = [kept] {
    kept->gave_up = true;
    kept->fail(ETIMEDOUT);
  };
  wire.send({socket.host, socket.remote_host, std::move(arrive), lose, true}, socket.order);
}

WEFT_INLINE void sim_protocols::send_reset(sim_socket& socket) {
  transmit(socket, [](sim_socket& peer) {
    peer.fail(peer.saw_end && !peer.is_unix() ? EPIPE : ECONNRESET);
  });
}

WEFT_INLINE std::size_t sim_protocols::shorten(std::size_t size, double chance) noexcept {
  if (size < 2 || !wire.dice.chance(chance)) return size;
  return static_cast<std::size_t>(wire.dice.span(static_cast<nanoseconds>(size - 1)));
}

WEFT_INLINE int sim_protocols::write(sim_socket& socket, pieces source) {
  if (!socket.is_unix()) {
    if (!socket.write_ended && wire.dice.chance(wire.faults().resets)) {
      socket.fail(ECONNRESET);
      send_reset(socket);
    }
    if (socket.error != 0) return -std::exchange(socket.error, 0);
  }
  if (socket.write_ended) return -EPIPE;
  if (socket.state != sim_socket::stage::connected) return -ENOTCONN;
  if (size_of(source) == 0) return 0;
  const std::size_t count =
      shorten(std::min(size_of(source), socket.room()), wire.faults().short_writes);
  if (count == 0) return -EAGAIN;
  socket.unread += count;
  const auto append = [bytes = gather(source, count)](sim_socket& peer) {
    std::memcpy(peer.inbox.room(bytes.size()).data(), bytes.data(), bytes.size());
    peer.inbox.commit(bytes.size());
  };
  transmit(socket, append, true);
  return static_cast<int>(count);
}

WEFT_INLINE int sim_protocols::read(sim_socket& socket, pieces target, int flags) {
  if (socket.inbox.size() == 0) {
    if (socket.saw_end && !socket.is_unix()) return 0;
    if (socket.error != 0) return -std::exchange(socket.error, 0);
    if (socket.read_ended) return 0;
    return socket.state == sim_socket::stage::connected ? -EAGAIN : -ENOTCONN;
  }
  const std::size_t count =
      shorten(std::min(size_of(target), socket.inbox.size()), wire.faults().short_reads);
  scatter(socket.inbox.text().substr(0, count), target);
  if ((flags & MSG_PEEK) != 0) return static_cast<int>(count);
  socket.inbox.consume(count);
  if (const auto peer = socket.peer.lock()) {
    peer->unread -= count;
    peer->tell_watchers();
  }
  return static_cast<int>(count);
}

WEFT_INLINE int sim_protocols::end_writing(sim_socket& socket) {
  const bool over =
      socket.state == sim_socket::stage::broken || (socket.write_ended && socket.saw_end);
  if (over) return socket.is_unix() ? 0 : -ENOTCONN;
  if (std::exchange(socket.write_ended, true)) return 0;
  transmit(socket, [](sim_socket& peer) { peer.read_ended = peer.saw_end = true; });
  socket.tell_watchers();
  return 0;
}

}  // namespace weft::detail
