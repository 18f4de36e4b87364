#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>
#include <weft/detail/reactor/reactor.hpp>
#include <weft/io/byte_queue.hpp>
#include <weft/sim/wire.hpp>

namespace weft::detail {

/// Is told once when a poll's events hold.
struct sim_watcher {
  virtual void report(io_request& poll, int events) noexcept = 0;

 protected:
  ~sim_watcher() = default;
};

/// What the kernel would keep of one socket. Packets on their way keep it alive after its close.
struct sim_socket : immovable, std::enable_shared_from_this<sim_socket> {
  enum class stage : std::uint8_t { fresh, listening, connecting, connected, broken, closed };

  struct parcel {
    std::string bytes;
    address from;
  };

  static constexpr std::size_t default_buffer = std::size_t{128} * 1024;

  sim_socket(host_id its_host, int its_family, int its_type) noexcept
      : host(its_host), family(its_family), type(its_type) {}

  bool is_unix() const noexcept { return family == AF_UNIX; }

  template <class Value = int>
  Value option(int level, int name) const {
    Value value{};
    if (const auto found = options.find({level, name}); found != options.end())
      std::memcpy(&value, found->second.data(), std::min(sizeof value, found->second.size()));
    return value;
  }

  /// How many more bytes a stream may send before its peer has to read.
  std::size_t room() const noexcept {
    const auto other = peer.lock();
    const std::size_t limit = send_buffer + (other ? other->receive_buffer : default_buffer);
    return limit - std::min(limit, unread);
  }

  /// As `poll` would give them.
  int events() const noexcept {
    const int failed = error != 0 ? POLLERR : 0;
    if (type == SOCK_DGRAM) return failed | POLLOUT | (parcels.empty() ? 0 : POLLIN);
    if (state == stage::listening) return arrivals.empty() ? 0 : POLLIN;
    if (state == stage::connecting) return 0;
    return failed | (inbox.size() > 0 ? POLLIN : 0) | (read_ended ? POLLIN | POLLRDHUP : 0) |
           (write_ended || room() > 0 ? POLLOUT : 0) | (read_ended && write_ended ? POLLHUP : 0);
  }

  int events_for(int wanted) const noexcept { return events() & (wanted | POLLERR | POLLHUP); }

  /// Follows every change of `events`.
  void tell_watchers() noexcept {
    std::erase_if(watchers, [this](const auto& watch) {
      const int holding = events_for(watch.first->flags);
      if (holding != 0) watch.second->report(*watch.first, holding);
      return holding != 0;
    });
  }

  /// Ends a connection, or an attempt at one. What has arrived can still be read.
  void fail(int reason) noexcept {
    if (state != stage::connecting && state != stage::connected) return;
    state = stage::broken;
    error = reason;
    read_ended = write_ended = true;
    tell_watchers();
  }

  const host_id host;
  const int family;
  const int type;
  stage state = stage::fresh;
  int error = 0;  // Reported once.
  std::map<std::pair<int, int>, std::string> options;
  std::size_t send_buffer = default_buffer;
  std::size_t receive_buffer = default_buffer;
  std::vector<std::pair<io_request*, sim_watcher*>> watchers;

  address local;
  address remote;
  std::string local_path;  // These two are the bytes of `sun_path`.
  std::string remote_path;
  host_id remote_host = 0;
  nanoseconds order = 0;  // Of the packets that it sends.

  // A listener.
  std::size_t backlog = 0;
  std::list<std::shared_ptr<sim_socket>> arrivals;

  // A stream.
  std::weak_ptr<sim_socket> peer;
  byte_queue inbox{1024};
  std::size_t unread = 0;  // Sent, and not yet read by the peer.
  bool read_ended = false;
  bool write_ended = false;
  bool saw_end = false;  // The peer ended its writing in good order.
  bool gave_up = false;  // A packet was lost for good, so none after it may arrive.

  // A datagram socket.
  std::list<parcel> parcels;
  std::size_t parcel_bytes = 0;
};

}  // namespace weft::detail
