#pragma once

#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// An environment variable without the spaces around it; empty if it is not set.
WEFT_COLD inline std::string environment_text(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one.
  const std::string_view text = value != nullptr ? value : "";
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(spaces) + 1 - first));
}

[[noreturn]] inline void reject_environment(const char* name, const std::string& expected) {
  throw std::invalid_argument(std::string("weft: ") + name + " is \"" + environment_text(name) +
                              "\", but must be " + expected);
}

WEFT_COLD inline std::string lower_case(std::string word) {
  for (char& letter : word)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

/// Throws `std::invalid_argument` unless it is unset or a whole number up to `limit`.
template <class Number>
WEFT_COLD std::optional<Number> environment_number(const char* name, Number limit) {
  const std::string text = environment_text(name);
  if (text.empty()) return std::nullopt;
  Number number{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end || number > limit)
    reject_environment(name, "a whole number from 0 to " + std::to_string(limit));
  return number;
}

}  // namespace weft::detail
