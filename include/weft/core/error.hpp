#pragma once

#include <cstdint>
#include <system_error>
#include <weft/detail/base/config.hpp>

namespace weft {

/// Thrown from every await in a cancelled scope. It is not a `std::exception`, so that handlers
/// for errors let it pass.
struct cancelled final {};

/// The library's own errors.
enum class errc : std::int16_t {
  deadline = 1,    ///< A timeout ran out. Compares equal to `std::errc::timed_out`.
  closed,          ///< The channel or the socket has been closed.
  broken,          ///< The other side went away by an exception, or without answering.
  lagged,          ///< A broadcast's subscriber fell behind and missed values.
  torn_write,      ///< An earlier `write_all` was cut short; see `resume_writes`.
  unexpected_end,  ///< The stream ended in the middle of what was being read.
  too_long,        ///< What was being read is longer than its limit.
};

/// The category of `errc`.
WEFT_PROCESS_WIDE const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace weft

template <>
struct std::is_error_code_enum<weft::errc> : std::true_type {};

#ifndef WEFT_COMPILED
#include <weft/core/error.ipp>
#endif
