#pragma once

// The simulated hosts, and what travels between them. It knows nothing of sockets: a packet is what
// happens when it arrives. One that has no delay arrives before `send` returns, as on loopback.

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/net/address.hpp>
#include <weft/sim/clock.hpp>
#include <weft/sim/dice.hpp>
#include <weft/sim/options.hpp>

namespace weft::detail {

/// Number 0 is "main", where a simulation's work starts.
using host_id = std::size_t;

class sim_wire : immovable {
 public:
  using action = std::function<void()>;

  struct packet {
    host_id from = 0;
    host_id to = 0;
    action arrive;
    action lose{};  // In its place, if a partition stops it. May be null.
    /// Whether it waits for a partition to heal, as long as TCP would retransmit it.
    bool reliable = false;
  };

  sim_wire(const sim_clock& time, const sim_options& chosen);

  /// Finds a host, or makes it. Throws `std::invalid_argument` for a name that none can have.
  host_id host(std::string_view name);
  std::optional<host_id> find_host(std::string_view name) const;
  const std::string& name_of(host_id id) const noexcept { return hosts_[id].name; }
  const address& address_of(host_id id) const noexcept { return hosts_[id].where; }

  /// The host that `from` reaches at `target`.
  std::optional<host_id> route(host_id from, const address& target) const;

  /// Packets that share an `order` arrive in turn. It holds when the last of them is due.
  void send(packet sent, nanoseconds& order);
  void later(nanoseconds span, action then);

  void part(host_id one, host_id other) { partitions_.insert(link_of(one, other)); }
  void heal(host_id one, host_id other);
  void heal_all();

  nanoseconds next_due() const noexcept;
  void deliver_due();

  const sim_faults& faults() const noexcept { return faults_; }
  /// Throws `std::invalid_argument` for a chance or a delay that is out of range.
  void set_faults(const sim_faults& faults);

  nanoseconds time() const noexcept { return clock_.time(); }

  sim_dice dice;

 private:
  using link = std::pair<host_id, host_id>;

  struct host_record {
    std::string name;
    address where;
  };

  /// About what Linux's `tcp_retries2` of 15 comes to.
  static constexpr nanoseconds retransmit_time = 925 * second;
  static constexpr nanoseconds longest_outage = 3 * second;

  static link link_of(host_id one, host_id other) noexcept { return std::minmax(one, other); }
  bool is_stopped(const packet& sent) const;
  void release_held();

  const sim_clock& clock_;
  sim_faults faults_;
  std::vector<host_record> hosts_;
  std::map<std::string, host_id> by_name_;  // In lower case.
  std::map<address, host_id> by_address_;
  std::set<link> partitions_;  // The program's.
  std::set<link> outages_;     // The seed's.
  std::multimap<nanoseconds, packet> travelling_;
  std::deque<std::pair<nanoseconds, packet>> held_;  // With the time at which each is given up.
  bool delivering_ = false;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/sim/wire.ipp>
#endif
