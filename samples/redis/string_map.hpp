#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace redis {

struct string_hash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// A map in which a `std::string_view` can be looked up without a copy.
template <class Value>
using string_map = std::unordered_map<std::string, Value, string_hash, std::equal_to<>>;

/// Takes `member` out of the collection under `key`, and drops that if it is then empty.
template <class Members>
void remove_member(string_map<Members>& map, std::string_view key, const auto& member) {
  const auto found = map.find(key);
  if (found == map.end()) return;
  std::erase(found->second, member);
  if (found->second.empty()) map.erase(found);
}

}  // namespace redis
