#pragma once

// What a test can ask of the simulation that it runs in. All but `active` throw `std::logic_error`
// outside one. A host is a name or an IPv4 address; it exists from its first mention here, and a
// bad one throws `std::invalid_argument`.

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <weft/sim/simulation.hpp>

namespace weft {

namespace detail {

inline simulation& required_simulation() {
  simulation* world = simulation::current();
  if (world == nullptr) misuse("the functions of weft::sim work only inside simulate()");
  return *world;
}

inline sim_wire& required_wire() { return required_simulation().wire(); }

}  // namespace detail

namespace sim {

/// Whether the caller runs in a simulation.
inline bool active() noexcept { return detail::simulation::current() != nullptr; }

/// The run's seed.
inline std::uint64_t seed() { return detail::required_simulation().seed; }

/// A seeded number from 0 up to, but not including, `bound`, which must be above zero.
template <std::integral Number>
Number random(Number bound) {
  if (bound <= 0) throw std::invalid_argument("weft: sim::random needs a bound above zero");
  return detail::required_simulation().program_dice.below(bound);
}

/// Replaces the faults from now on; `set_faults({})` ends them. Throws `std::invalid_argument` for
/// a value that is out of range.
inline void set_faults(const sim_faults& faults) { detail::required_wire().set_faults(faults); }

/// Runs work on a host, and gives its result. The sockets that it and the tasks that it starts open
/// are that host's. Cancelling it cancels the work and waits.
template <class... Work>
[[nodiscard("await it, or spawn it")]] auto on_host(std::string_view host, Work&&... work) {
  return detail::task_host.with(detail::required_wire().host(host), std::forward<Work>(work)...);
}

/// The calling task's host: "main", unless it runs under `on_host`.
inline std::string this_host() { return detail::required_wire().name_of(detail::current_host()); }

/// A host's address, with that port.
inline address address_of(std::string_view host, port_number port = 0) {
  detail::sim_wire& wire = detail::required_wire();
  return wire.address_of(wire.host(host)).with_port(port);
}

/// Stops all packets between two hosts. Datagrams are lost; TCP waits, and times out in the end.
inline void partition(std::string_view one, std::string_view other) {
  detail::sim_wire& wire = detail::required_wire();
  const detail::host_id first = wire.host(one);
  const detail::host_id second = wire.host(other);
  if (first == second) throw std::invalid_argument("weft: a partition needs two different hosts");
  wire.part(first, second);
}

/// Undoes a `partition`. What TCP has held back arrives.
inline void heal(std::string_view one, std::string_view other) {
  detail::sim_wire& wire = detail::required_wire();
  const detail::host_id first = wire.host(one);
  wire.heal(first, wire.host(other));
}

/// Undoes every `partition`.
inline void heal() { detail::required_wire().heal_all(); }

}  // namespace sim
}  // namespace weft
