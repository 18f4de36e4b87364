#pragma once

// What TCP, UDP and Unix sockets do, as far as a program can see it. Errors are negated.

#include <sys/uio.h>

#include <cstddef>
#include <span>
#include <string>
#include <weft/sim/ports.hpp>

namespace weft::detail {

class sim_protocols : immovable {
 public:
  using pieces = std::span<const iovec>;

  sim_protocols(const sim_clock& time, const sim_options& chosen) : wire(time, chosen) {}

  // Streams: see streams.ipp.
  int connect(sim_socket& client, const address& target);
  int connect(sim_socket& client, const std::string& path);
  static void join(sim_socket& one, sim_socket& other) noexcept;
  int write(sim_socket& socket, pieces source);
  int read(sim_socket& socket, pieces target, int flags);
  int end_writing(sim_socket& socket);

  // Datagrams: see datagrams.ipp.
  int associate(sim_socket& socket, const address& target);
  int send_to(sim_socket& socket, pieces source, const address& target);
  static int receive_from(sim_socket& socket, pieces target, int flags, address& source);

  void close(sim_socket& socket);

  sim_wire wire;
  sim_ports ports{wire};

 private:
  /// An unspecified target means this host.
  static address destination(const address& target);
  address source_for(const sim_socket& socket, const address& target) const;

  void dial(sim_socket& client, int attempt);
  void redial(sim_socket& client, int attempt);
  void answer(sim_socket& client, int attempt);
  static sim_socket& admit(sim_socket& listener, sim_socket& client);

  /// Has `effect` happen to the peer, after all that `socket` has sent before.
  void transmit(sim_socket& socket, std::function<void(sim_socket&)> effect, bool is_data = false);
  void send_reset(sim_socket& socket);
  std::size_t shorten(std::size_t size, double chance) noexcept;

  void post(sim_socket& socket, host_id host, const sim_socket::parcel& sent,
            const address& target);

  static std::size_t size_of(pieces all) noexcept;
  static std::string gather(pieces source, std::size_t size);
  static void scatter(std::string_view bytes, pieces target) noexcept;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/sim/datagrams.ipp>
#include <weft/sim/protocols.ipp>
#include <weft/sim/streams.ipp>
#endif
