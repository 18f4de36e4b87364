#pragma once

#include <fmt/format.h>

#include <array>
#include <weft/detail/base/format.hpp>

namespace weft::detail {

template <class Value>
fmt::basic_format_arg<fmt::format_context> erase_type(Value value) noexcept {
  return fmt::format_args(fmt::make_format_args(value)).get(0);
}

WEFT_INLINE format_field::format_field(std::string_view text) noexcept : value(erase_type(text)) {}
WEFT_INLINE format_field::format_field(const std::string& text) noexcept
    : format_field(std::string_view(text)) {}
WEFT_INLINE format_field::format_field(const char* text) noexcept : value(erase_type(text)) {}
WEFT_INLINE format_field::format_field(const void* pointer) noexcept : value(erase_type(pointer)) {}
WEFT_INLINE format_field::format_field(double number) noexcept : value(erase_type(number)) {}
WEFT_INLINE format_field::format_field(std::int64_t number) noexcept : value(erase_type(number)) {}
WEFT_INLINE format_field::format_field(std::uint64_t number) noexcept : value(erase_type(number)) {}

[[gnu::noinline]] WEFT_INLINE std::string format(const char* pattern,
                                                 std::initializer_list<format_field> fields) {
  std::array<fmt::basic_format_arg<fmt::format_context>, 16> values;
  std::size_t count = 0;
  for (const format_field& field : fields) values.at(count++) = field.value;
  return fmt::vformat(pattern, fmt::format_args(values.data(), static_cast<int>(count)));
}

}  // namespace weft::detail
