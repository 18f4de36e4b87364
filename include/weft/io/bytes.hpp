#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <weft/core/move.hpp>
#include <weft/detail/base/check.hpp>

namespace weft {

namespace detail {

template <class T, class Plain = std::remove_const_t<T>>
concept byte_like = std::same_as<Plain, char> || std::same_as<Plain, unsigned char> ||
                    std::same_as<Plain, std::byte>;

template <class Range>
using element_of = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

}  // namespace detail

/// What can be written: any contiguous range of `char`, `unsigned char` or `std::byte`.
template <class T>
concept byte_range = std::ranges::contiguous_range<T> && std::ranges::sized_range<T> &&
                     detail::byte_like<detail::element_of<T>>;

/// What can be read into: a `byte_range` that may be changed, and is not a temporary container.
template <class T>
concept byte_buffer =
    byte_range<T> && std::ranges::borrowed_range<T> && !std::is_const_v<detail::element_of<T>>;

namespace detail {

/// The bytes that a write of `range` sends.
template <byte_range Range>
std::span<const std::byte> bytes_to_write(Range&& range) {
  std::size_t size = std::ranges::size(range);
  if constexpr (std::is_array_v<std::remove_reference_t<Range>>) {
    static_assert(!std::same_as<element_of<Range>, char>,
                  "weft: it is unclear how much of a char array to write. Pass "
                  "std::span(array, count) or a std::string_view");
    if constexpr (std::same_as<element_of<Range>, const char>) {
      if (range[--size] != '\0')
        misuse("a char array that is not a string literal must be written as a std::span");
    }
  }
  return {reinterpret_cast<const std::byte*>(std::ranges::data(range)), size};
}

/// The bytes that a read into `buffer` may fill.
template <byte_buffer Buffer>
std::span<std::byte> bytes_to_fill(Buffer&& buffer) noexcept {
  return {reinterpret_cast<std::byte*>(std::ranges::data(buffer)), std::ranges::size(buffer)};
}

/// The same, for a read whose result of 0 means the end of the stream.
template <byte_buffer Buffer>
std::span<std::byte> bytes_to_read(Buffer&& buffer) {
  if (std::ranges::empty(buffer)) [[unlikely]]
    misuse("a read into an empty buffer would look like the end of the stream; resize it first");
  return bytes_to_fill(buffer);
}

/// Not inlined: GCC 12 gives a false warning when it sees the move of a string of known length.
template <class Range>
[[gnu::noinline]] std::remove_cvref_t<Range> own_bytes(Range&& range) {
  return std::forward<Range>(range);
}

/// What an operation keeps of bytes to write: a view, or a temporary container itself, since the
/// operation may outlive the expression that made it.
template <byte_range Range>
auto keep_bytes(Range&& range) {
  refuse_unsafe_temporaries<Range>();
  if constexpr (std::ranges::borrowed_range<Range>) {
    return bytes_to_write(range);
  } else {
    return own_bytes(std::forward<Range>(range));
  }
}

template <class Range>
using kept_bytes = decltype(keep_bytes(std::declval<Range>()));

}  // namespace detail
}  // namespace weft
