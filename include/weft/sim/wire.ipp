#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <weft/core/environment.hpp>
#include <weft/sim/wire.hpp>

namespace weft::detail {

WEFT_INLINE sim_wire::sim_wire(const sim_clock& time, const sim_options& chosen)
    : dice(chosen.seed, sim_dice::stream::network), clock_(time) {
  set_faults(chosen.faults);
  host("main");
}

WEFT_INLINE void sim_wire::set_faults(const sim_faults& faults) {
  for (const double chance :
       {faults.short_reads, faults.short_writes, faults.resets, faults.refusals, faults.emfile,
        faults.lost_datagrams, faults.reordered_datagrams, faults.repeated_datagrams,
        faults.partitions, faults.stalls})
    if (!(chance >= 0 && chance <= 1))
      throw std::invalid_argument(
          fmt::format("weft: a chance in sim_faults is {}, but must be from 0 to 1", chance));
  if (faults.delay.count() < 0)
    throw std::invalid_argument("weft: sim_faults.delay must not be negative");
  faults_ = faults;
}

WEFT_INLINE std::optional<host_id> sim_wire::find_host(std::string_view name) const {
  const auto found = by_name_.find(lower_case(std::string(name)));
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

WEFT_INLINE host_id sim_wire::host(std::string_view name) {
  if (const auto known = find_host(name)) return *known;
  std::optional<address> where = address::try_parse(name, 0);
  const bool malformed = name.find_first_of(std::string_view("\0 :[]/*", 7)) != name.npos;
  const std::string key = lower_case(std::string(name));
  if (name.empty() || key == "localhost" || malformed ||
      (where && (where->is_loopback() || where->is_unspecified())))
    throw std::invalid_argument(fmt::format(
        "weft: \"{}\" cannot be a simulated host; give a name or an IPv4 address of its own",
        name));
  if (const auto owner = where ? route(0, *where) : std::nullopt) return *owner;
  for (std::size_t number = hosts_.size() + 1; !where; ++number) {
    const address next(fmt::format("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255),
                       0);
    if (!route(0, next)) where = next;
  }
  hosts_.push_back({std::string(name), *where});
  return by_name_[key] = by_address_[*where] = hosts_.size() - 1;
}

WEFT_INLINE std::optional<host_id> sim_wire::route(host_id from, const address& target) const {
  if (target.is_loopback() || target.is_unspecified()) return from;
  const auto found = by_address_.find(target.with_port(0));
  return found != by_address_.end() ? std::optional(found->second) : std::nullopt;
}

WEFT_INLINE bool sim_wire::is_stopped(const packet& sent) const {
  const link used = link_of(sent.from, sent.to);
  return sent.from != sent.to && (partitions_.contains(used) || outages_.contains(used));
}

WEFT_INLINE void sim_wire::send(packet sent, nanoseconds& order) {
  if (sent.from != sent.to && !is_stopped(sent) && dice.chance(faults_.partitions)) {
    const link used = *outages_.insert(link_of(sent.from, sent.to)).first;
    later(dice.span(longest_outage), [this, used] {
      outages_.erase(used);
      release_held();
    });
  }
  order = std::max(order, after(time(), dice.span(faults_.delay.count())));
  travelling_.emplace(order, std::move(sent));
  deliver_due();
}

WEFT_INLINE void sim_wire::later(nanoseconds span, action then) {
  travelling_.emplace(after(time(), span), packet{.arrive = std::move(then)});
}

WEFT_INLINE void sim_wire::heal(host_id one, host_id other) {
  partitions_.erase(link_of(one, other));
  release_held();
}

WEFT_INLINE void sim_wire::heal_all() {
  partitions_.clear();
  release_held();
}

WEFT_INLINE void sim_wire::release_held() {
  for (auto& held : std::exchange(held_, {})) {
    if (is_stopped(held.second)) {
      held_.push_back(std::move(held));
    } else {
      travelling_.emplace(0, std::move(held.second));  // Before those that were sent after it.
    }
  }
  deliver_due();
}

WEFT_INLINE nanoseconds sim_wire::next_due() const noexcept {
  return std::min(travelling_.empty() ? never : travelling_.begin()->first,
                  held_.empty() ? never : held_.front().first);
}

WEFT_INLINE void sim_wire::deliver_due() {
  if (std::exchange(delivering_, true)) return;  // An answer waits until its cause has arrived.
  while (next_due() <= time()) {
    const bool given_up = !held_.empty() && held_.front().first <= time();
    packet due = std::move(given_up ? held_.front().second : travelling_.begin()->second);
    if (given_up) {
      held_.pop_front();
    } else {
      travelling_.erase(travelling_.begin());
    }
    if (!is_stopped(due)) {
      due.arrive();
    } else if (due.reliable && !given_up) {
      held_.emplace_back(after(time(), retransmit_time), std::move(due));
    } else if (due.lose) {
      due.lose();
    }
  }
  delivering_ = false;
}

}  // namespace weft::detail
