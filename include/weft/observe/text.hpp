#pragma once

// How users' names and places appear in dumps, reports, metrics and traces.

#include <source_location>
#include <string>
#include <string_view>
#include <weft/core/failure.hpp>

namespace weft::detail {

/// `text` as a string of both JSON and Prometheus, which share only three escapes. Any other
/// control character, and any byte that is not UTF-8, is spelled out as `\\xNN`.
std::string in_quotes(std::string_view text);

/// The function's name without its result and its parameters.
std::string function_of(const std::source_location& place);

/// "file:line in function".
std::string describe_place(const std::source_location& place);

/// Writes to standard error in one piece.
void print_report(const std::string& text) noexcept;

}  // namespace weft::detail
