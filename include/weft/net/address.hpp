#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <weft/detail/base/format.hpp>
#include <weft/detail/os/system_calls.hpp>

namespace weft {

/// A port, made from any integer type. Throws `std::invalid_argument` outside 0 to 65535.
class port_number {
 public:
  template <std::integral Integer>
  constexpr port_number(Integer number) : number_(static_cast<std::uint16_t>(number)) {
    if (std::cmp_less(number, 0) || std::cmp_greater(number, 65535))
      throw std::invalid_argument("weft: a port must be from 0 to 65535");
  }
  constexpr operator std::uint16_t() const noexcept { return number_; }

 private:
  std::uint16_t number_;
};

/// An IPv4 or IPv6 address with a port. An IPv4-mapped address becomes the IPv4 one. It formats as
/// "127.0.0.1:80" or "[::1]:80".
class address {
 public:
  /// 0.0.0.0:0.
  address() = default;

  /// From the form that it formats as. Both take numbers only, and otherwise throw
  /// `std::system_error` with `std::errc::invalid_argument`; `resolve` looks a name up.
  explicit address(std::string_view text);
  address(std::string_view host, port_number port);

  static address parse(std::string_view text) { return address(text); }

  /// The same, but they give nothing in place of throwing.
  static std::optional<address> try_parse(std::string_view text);
  static std::optional<address> try_parse(std::string_view host, port_number port);

  std::uint16_t port() const noexcept { return port_; }
  address with_port(port_number port) const noexcept;

  /// Without the port or brackets.
  std::string host() const;
  std::string to_string() const;

  bool is_v4() const noexcept { return !v6_; }
  bool is_v6() const noexcept { return v6_; }
  bool is_loopback() const noexcept;
  /// Whether it is 0.0.0.0 or ::, which stand for every interface.
  bool is_unspecified() const noexcept { return bytes_ == decltype(bytes_){}; }

  friend auto operator<=>(const address&, const address&) = default;

  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& stream, const address& where) {
    return stream << where.to_string();
  }

  /// For the library. A name of another family gives 0.0.0.0:0.
  explicit address(const detail::socket_name& name) noexcept;
  detail::socket_name native() const noexcept;

 private:
  friend struct std::hash<address>;

  void unmap() noexcept;

  bool v6_ = false;
  std::array<std::uint8_t, 16> bytes_{};  // IPv4 has the first four.
  std::uint32_t scope_ = 0;
  std::uint16_t port_ = 0;
};

namespace detail {

struct host_and_port {
  std::string_view host;
  std::uint16_t port;
};

/// Splits "host:port" or "[host]:port". The host may be empty.
std::optional<host_and_port> split_host_and_port(std::string_view text) noexcept;

}  // namespace detail
}  // namespace weft

template <>
struct std::hash<weft::address> {
  std::size_t operator()(const weft::address& where) const noexcept {
    const std::string_view bytes(reinterpret_cast<const char*>(where.bytes_.data()),
                                 where.bytes_.size());
    return std::hash<std::string_view>{}(bytes) * 31 + where.port_;
  }
};

template <>
struct fmt::formatter<weft::address> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const weft::address& where, Context& context) const -> decltype(context.out());
};

template <class Context>
auto fmt::formatter<weft::address>::format(const weft::address& where, Context& context) const
    -> decltype(context.out()) {
  return fmt::formatter<fmt::string_view>::format(where.to_string(), context);
}

#ifdef WEFT_COMPILED  // So that it links for users who have not included <fmt/format.h>.
extern template auto fmt::formatter<weft::address>::format(const weft::address&,
                                                           fmt::format_context&) const
    -> fmt::format_context::iterator;
#else
#include <weft/net/address.ipp>
#endif
