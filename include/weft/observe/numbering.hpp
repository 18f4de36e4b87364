#pragma once

// The one hash table and the one sort that dumps and traces use. Every program compiles this code,
// and each further instantiation of either would cost it more than the code that uses it.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <unordered_map>

namespace weft::detail {

/// The bytes of numbers and pointers, as a key.
template <class... Parts>
std::string key_of(Parts... parts) {
  std::string key;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own bytes are meant.
  (key.append(reinterpret_cast<const char*>(&parts), sizeof(Parts)), ...);
  return key;
}

/// Numbers keys from 0, in the order in which they are first added.
class numbering {
 public:
  static constexpr std::size_t none = ~std::size_t{0};

  std::size_t size() const noexcept { return numbers_.size(); }

  std::size_t add(const std::string& key) {
    const std::size_t known = find(key);
    return known != none ? known : numbers_.insert({key, size()}).first->second;
  }

  std::size_t find(const std::string& key) const {
    const auto found = numbers_.find(key);
    return found != numbers_.end() ? found->second : none;
  }

 private:
  std::unordered_map<std::string, std::size_t> numbers_;
};

struct ranked {
  std::int64_t rank;
  std::size_t number;
};

/// By rank, and then by number.
inline void sort_ranked(std::span<ranked> items) noexcept {
  if (items.empty()) return;
  std::qsort(items.data(), items.size(), sizeof(ranked), [](const void* left, const void* right) {
    const auto& one = *static_cast<const ranked*>(left);
    const auto& other = *static_cast<const ranked*>(right);
    if (one.rank != other.rank) return one.rank < other.rank ? -1 : 1;
    return one.number < other.number ? -1 : one.number > other.number ? 1 : 0;
  });
}

}  // namespace weft::detail
