#pragma once

// Replies in RESP2, appended to a string.

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace redis {

/// Ends one command with this text as its error reply.
struct command_error : std::runtime_error {
  using runtime_error::runtime_error;
};

namespace reply {

inline constexpr std::string_view ok = "+OK\r\n";
inline constexpr std::string_view no_string = "$-1\r\n";
inline constexpr std::string_view no_array = "*-1\r\n";

inline void header(std::string& out, char type, auto number) {
  const fmt::format_int digits(number);
  out += type;
  out.append(digits.data(), digits.size());
  out += "\r\n";
}

inline void integer(std::string& out, auto number) { header(out, ':', number); }

inline void bulk(std::string& out, std::string_view bytes) {
  header(out, '$', bytes.size());
  out += bytes;
  out += "\r\n";
}

/// An array of `size` elements that starts with these strings.
inline void array(std::string& out, std::size_t size, const auto&... first) {
  header(out, '*', size);
  (bulk(out, first), ...);
}

/// `text` may quote the client, so it must not be able to end the line.
inline void error(std::string& out, std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  out += '-' + text + "\r\n";
}

}  // namespace reply
}  // namespace redis
