#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>
#include <weft/net/address.hpp>

namespace weft {

/// The category of the errors of name resolution, whose values are `getaddrinfo`'s `EAI_` codes.
const std::error_category& resolver_category() noexcept;

/// Where to bind or connect: an `address`, or text of the form "host:port". The host is a name, a
/// number, "[an IPv6 number]", or nothing or "*" for every interface. "localhost" is 127.0.0.1 and
/// ::1 without a look-up. Malformed text makes its use fail with `std::errc::invalid_argument`.
class endpoint {
 public:
  endpoint(const address& where) : known_{where} {}

  template <std::convertible_to<std::string_view> Text>
  endpoint(const Text& text) {
    parse(text);
  }

  endpoint(std::string_view host, port_number port) { assign(host, port); }

  /// As it was given.
  std::string to_string() const;

  // For the library.

  bool is_malformed() const noexcept { return malformed_; }
  /// Empty if it is malformed, or is a name that has to be looked up.
  const std::vector<address>& known() const noexcept { return known_; }
  /// Looks the name up, which may block. Gives the error, or else fills `found`.
  std::error_code look_up(detail::system_calls& calls, std::vector<address>& found) const;

 private:
  void parse(std::string_view text);
  void assign(std::string_view host, std::uint16_t port);

  std::vector<address> known_;
  std::string host_;  // Empty for a number; all of the text if it is malformed.
  std::uint16_t port_ = 0;
  bool malformed_ = false;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/endpoint.ipp>
#endif
