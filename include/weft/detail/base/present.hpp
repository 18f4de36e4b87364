#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// An optional that holds `value`.
///
/// GCC builds an optional of a small class in pieces and then copies it whole, which stalls the CPU
/// for as long as a channel takes to pass the value. So there it is put together in registers, by
/// the layout that libstdc++'s ABI fixes: the value, and then a flag.
template <class T>
WEFT_HOT std::optional<T> present(T&& value)
  requires std::is_object_v<T>
{
#if !defined(__clang__) && defined(__GLIBCXX__)
  if constexpr (std::is_class_v<T> && !std::is_empty_v<T> &&
                std::is_trivially_copyable_v<std::optional<T>> && sizeof(std::optional<T>) <= 16 &&
                std::endian::native == std::endian::little) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(std::addressof(value));
    std::array<std::uint64_t, 2> words{};
    std::memcpy(&words[0], bytes, sizeof(T) < 8 ? sizeof(T) : 8);
    if constexpr (sizeof(T) > 8) std::memcpy(&words[1], bytes + 8, sizeof(T) - 8);
    words[sizeof(T) / 8] |= std::uint64_t{1} << sizeof(T) % 8 * 8;
    std::optional<T> made;
    std::memcpy(static_cast<void*>(&made), words.data(), sizeof made);
    return made;
  }
#endif
  return std::optional<T>(std::in_place, std::forward<T>(value));
}

}  // namespace weft::detail
