#pragma once

// `fmt::format` instantiates a checker and a store for each list of argument types, in every file
// that includes the call. The library's messages go through one plain function instead.

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <weft/detail/base/config.hpp>

#if FMT_VERSION >= 110000  // From here on the light header cannot make a string.
#include <fmt/format.h>
#endif

namespace weft::detail {

/// A value for a `{}`. It borrows text.
struct format_field {
  format_field(std::string_view text) noexcept;
  format_field(const std::string& text) noexcept;
  format_field(const char* text) noexcept;
  format_field(const void* pointer) noexcept;
  format_field(double number) noexcept;
  format_field(std::int64_t number) noexcept;
  format_field(std::uint64_t number) noexcept;

  template <std::integral Narrow>
  format_field(Narrow number) noexcept : format_field(static_cast<std::int64_t>(number)) {
    static_assert(sizeof number < sizeof(std::int64_t));
  }

  fmt::basic_format_arg<fmt::format_context> value;
};

/// As `fmt::format`, for up to 16 fields. The pattern is checked only when it is used.
std::string format(const char* pattern, std::initializer_list<format_field> fields);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/detail/base/format.ipp>
#endif
