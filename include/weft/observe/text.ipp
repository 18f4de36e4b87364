#pragma once

#include <cstdio>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

/// The length of the printable UTF-8 character that `text` starts with, or 0.
WEFT_COLD WEFT_INLINE std::size_t character_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | static_cast<std::uint32_t>(next & 0x3f);
  }
  const std::size_t shortest = code >= 0x10000 ? 4 : code >= 0x800 ? 3 : 2;
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return length == shortest && !surrogate && code <= 0x10ffff ? length : 0;
}

WEFT_COLD WEFT_INLINE std::string in_quotes(std::string_view text) {
  std::string result(1, '"');
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (text[0] == '"' || text[0] == '\\') result += '\\';
    if (length > 0) {
      result += text.substr(0, length);
    } else if (text[0] == '\n') {
      result += "\\n";
    } else {
      result += format("\\\\x{:02x}", {static_cast<unsigned char>(text[0])});
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return result + '"';
}

WEFT_COLD WEFT_INLINE std::string function_of(const std::source_location& place) {
  std::string signature = place.function_name();
  const bool in_lambda = signature.find("<lambda") != std::string::npos ||
                         signature.find(")::operator()") != std::string::npos;
  for (const std::string_view noise : {"{anonymous}::", "(anonymous namespace)::"})
    for (std::size_t at = 0; (at = signature.find(noise, at)) != std::string::npos;)
      signature.erase(at, noise.size());

  // The name is the last word before the first parenthesis that is in no template's arguments.
  std::string name;
  int depth = 0;
  for (const char letter : signature) {
    if (letter == '<') ++depth;
    if (depth == 0 && letter == '(') break;
    if (depth == 0) name += letter;
    if (depth == 0 && letter == ' ') name.clear();
    if (letter == '>' && depth > 0) --depth;
  }
  if (!in_lambda) return name;
  return name.empty() || name.ends_with(':') ? "a lambda" : "a lambda of " + name;
}

WEFT_COLD WEFT_INLINE std::string describe_place(const std::source_location& place) {
  return format("{}:{} in {}", {place.file_name(), place.line(), function_of(place)});
}

WEFT_COLD WEFT_INLINE void print_report(const std::string& text) noexcept {
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
}

}  // namespace weft::detail
