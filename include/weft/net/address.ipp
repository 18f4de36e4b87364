#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <system_error>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/net/address.hpp>

namespace weft {

namespace detail {

template <class Number>
std::optional<Number> whole_number(std::string_view text) noexcept {
  Number number{};
  const char* first = text.data();
  const char* end = first + text.size();
  const auto parsed = std::from_chars(first, end, number);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

WEFT_INLINE bool is_bracketed(std::string_view host) noexcept {
  return host.size() > 2 && host.front() == '[' && host.back() == ']';
}

WEFT_INLINE std::optional<host_and_port> split_host_and_port(std::string_view text) noexcept {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto port = whole_number<std::uint16_t>(text.substr(colon + 1));
  const std::string_view host = text.substr(0, colon);
  if (!port || (!is_bracketed(host) && host.find(':') != std::string_view::npos))
    return std::nullopt;
  return host_and_port{host, *port};
}

WEFT_COLD WEFT_INLINE address address_or_throw(const std::optional<address>& parsed,
                                               std::string_view text, const char* expected) {
  if (parsed) return *parsed;
  throw_errno(EINVAL, detail::format("\"{}\" is not a numeric address like {}", {text, expected}));
}

}  // namespace detail

WEFT_INLINE address::address(std::string_view text)
    : address(detail::address_or_throw(try_parse(text), text, "127.0.0.1:80 or [::1]:80")) {}

WEFT_INLINE address::address(std::string_view host, port_number port)
    : address(detail::address_or_throw(try_parse(host, port), host, "127.0.0.1 or ::1")) {}

WEFT_INLINE std::optional<address> address::try_parse(std::string_view text) {
  const auto parts = detail::split_host_and_port(text);
  return parts ? try_parse(parts->host, parts->port) : std::nullopt;
}

WEFT_INLINE std::optional<address> address::try_parse(std::string_view host, port_number port) {
  if (host.find('\0') != std::string_view::npos) return std::nullopt;
  address parsed;
  parsed.port_ = port;
  parsed.v6_ = host.find(':') != std::string_view::npos;
  if (parsed.v6_ && detail::is_bracketed(host)) host = host.substr(1, host.size() - 2);
  if (const std::size_t mark = host.find('%'); parsed.v6_ && mark != std::string_view::npos) {
    const std::string zone(host.substr(mark + 1));
    const auto number = detail::whole_number<std::uint32_t>(zone);
    parsed.scope_ = number ? *number : ::if_nametoindex(zone.c_str());
    if (parsed.scope_ == 0) return std::nullopt;
    host = host.substr(0, mark);
  }
  const int family = parsed.v6_ ? AF_INET6 : AF_INET;
  if (::inet_pton(family, std::string(host).c_str(), parsed.bytes_.data()) != 1)
    return std::nullopt;
  parsed.unmap();
  return parsed;
}

WEFT_INLINE address::address(const detail::socket_name& name) noexcept {
  if (name.bytes.ss_family == AF_INET) {
    sockaddr_in given;
    std::memcpy(&given, &name.bytes, sizeof given);
    std::memcpy(bytes_.data(), &given.sin_addr, sizeof given.sin_addr);
    port_ = ntohs(given.sin_port);
  } else if (name.bytes.ss_family == AF_INET6) {
    sockaddr_in6 given;
    std::memcpy(&given, &name.bytes, sizeof given);
    std::memcpy(bytes_.data(), &given.sin6_addr, sizeof given.sin6_addr);
    port_ = ntohs(given.sin6_port);
    scope_ = given.sin6_scope_id;
    v6_ = true;
    unmap();
  }
}

WEFT_INLINE detail::socket_name address::native() const noexcept {
  detail::socket_name name;
  if (v6_) {
    sockaddr_in6 made{AF_INET6, htons(port_), 0, {}, scope_};
    std::memcpy(&made.sin6_addr, bytes_.data(), sizeof made.sin6_addr);
    std::memcpy(&name.bytes, &made, name.size = sizeof made);
  } else {
    sockaddr_in made{AF_INET, htons(port_), {}, {}};
    std::memcpy(&made.sin_addr, bytes_.data(), sizeof made.sin_addr);
    std::memcpy(&name.bytes, &made, name.size = sizeof made);
  }
  return name;
}

WEFT_INLINE void address::unmap() noexcept {
  constexpr std::array<std::uint8_t, 12> prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (!v6_ || !std::equal(prefix.begin(), prefix.end(), bytes_.begin())) return;
  bytes_ = {bytes_[12], bytes_[13], bytes_[14], bytes_[15]};
  scope_ = 0;
  v6_ = false;
}

WEFT_INLINE address address::with_port(port_number port) const noexcept {
  address changed = *this;
  changed.port_ = port;
  return changed;
}

WEFT_INLINE bool address::is_loopback() const noexcept {
  if (!v6_) return bytes_[0] == 127;
  return std::memcmp(bytes_.data(), &in6addr_loopback, bytes_.size()) == 0;
}

WEFT_INLINE std::string address::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(v6_ ? AF_INET6 : AF_INET, bytes_.data(), text.data(), INET6_ADDRSTRLEN);
  return scope_ != 0 ? detail::format("{}%{}", {text.data(), scope_}) : text.data();
}

WEFT_INLINE std::string address::to_string() const {
  return v6_ ? detail::format("[{}]:{}", {host(), port_})
             : detail::format("{}:{}", {host(), port_});
}

}  // namespace weft

#ifdef WEFT_COMPILED
template auto fmt::formatter<weft::address>::format(const weft::address&,
                                                    fmt::format_context&) const
    -> fmt::format_context::iterator;
#endif
