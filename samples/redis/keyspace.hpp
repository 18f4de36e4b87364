#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <weft/weft.hpp>

#include "reply.hpp"
#include "string_map.hpp"

namespace redis {

using list = std::list<std::string>;
using time_point = weft::clock::time_point;

inline constexpr time_point never = time_point::max();

/// The keys, their values and their expiry. The caller does the locking.
class keyspace {
 public:
  using value = std::variant<std::string, list>;

  /// Null if the key is missing or has expired.
  value* find(std::string_view key) {
    const auto found = find_live(key);
    return found != entries_.end() ? &found->second.content : nullptr;
  }

  /// The same, but a value of the other type is a `command_error`.
  template <class Type>
  Type* find_as(std::string_view key) {
    value* found = find(key);
    if (found != nullptr && !std::holds_alternative<Type>(*found))
      throw command_error("WRONGTYPE Operation against a key holding the wrong kind of value");
    return std::get_if<Type>(found);
  }

  /// The key must be missing.
  template <class Type>
  Type& add(std::string_view key) {
    return entries_[std::string(key)].content.emplace<Type>();
  }

  /// Replaces the key's value, of whatever type, and its expiry.
  void set(std::string_view key, std::string_view text, time_point expiry) {
    auto found = entries_.find(key);
    if (found == entries_.end()) found = entries_.try_emplace(std::string(key)).first;
    value& content = found->second.content;
    // The old string's memory is used again, unless most of it would be wasted.
    auto* old = std::get_if<std::string>(&content);
    if (old != nullptr && old->capacity() <= 2 * text.size() + sizeof(std::string)) {
      old->assign(text);
    } else {
      content.emplace<std::string>(text);
    }
    set_expiry(found, expiry);
  }

  bool erase(std::string_view key) {
    const auto found = find_live(key);
    if (found == entries_.end()) return false;
    erase(found);
    return true;
  }

  /// Takes the first element, if the key holds a list. An empty list is never kept.
  std::optional<std::string> pop(std::string_view key) {
    list* elements = std::get_if<list>(find(key));
    if (elements == nullptr) return std::nullopt;
    std::string first = std::move(elements->front());
    elements->pop_front();
    if (elements->empty()) erase(key);
    return first;
  }

  /// It counts expired keys that have not been swept yet.
  std::size_t size() const { return entries_.size(); }

  /// Erases up to `most` expired keys, and gives the time at which to come again.
  time_point sweep(std::size_t most) {
    sweep_sooner.reset();
    const time_point now = weft::clock::now();
    for (; most > 0 && !expiries_.empty() && expiries_.begin()->first <= now; --most)
      erase(entries_.find(expiries_.begin()->second));
    return next_sweep_ = expiries_.empty() ? never : expiries_.begin()->first;
  }

  /// Set when a key is to expire before the time that `sweep` gave.
  weft::event sweep_sooner;

 private:
  struct entry {
    value content;
    time_point expiry = never;
  };
  using position = string_map<entry>::iterator;

  position find_live(std::string_view key) {
    const auto found = entries_.find(key);
    if (found == entries_.end() || found->second.expiry == never) return found;
    if (weft::clock::now() < found->second.expiry) return found;
    erase(found);
    return entries_.end();
  }

  void erase(position at) {
    set_expiry(at, never);
    entries_.erase(at);
  }

  void set_expiry(position at, time_point expiry) {
    const time_point old = std::exchange(at->second.expiry, expiry);
    if (old != never) expiries_.erase({old, at->first});
    if (expiry != never) expiries_.emplace(expiry, at->first);
    if (expiry < next_sweep_) sweep_sooner.set();
  }

  string_map<entry> entries_;
  std::set<std::pair<time_point, std::string_view>> expiries_;  // Views of the keys in `entries_`.
  time_point next_sweep_ = never;
};

}  // namespace redis
