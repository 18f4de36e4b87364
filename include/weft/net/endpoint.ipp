#pragma once

#include <netdb.h>
#include <strings.h>

#include <algorithm>
#include <cerrno>
#include <weft/detail/base/format.hpp>
#include <weft/net/endpoint.hpp>

namespace weft {

WEFT_PROCESS_WIDE WEFT_INLINE const std::error_category& resolver_category() noexcept {
  struct category final : std::error_category {
    const char* name() const noexcept override { return "resolver"; }
    std::string message(int code) const override { return ::gai_strerror(code); }
  };
  static const category instance;
  return instance;
}

WEFT_INLINE void endpoint::parse(std::string_view text) {
  if (const auto parts = detail::split_host_and_port(text)) {
    assign(parts->host, parts->port);
  } else {
    host_ = text;
    malformed_ = true;
  }
}

WEFT_INLINE void endpoint::assign(std::string_view host, std::uint16_t port) {
  if (const auto number = address::try_parse(host, port)) {
    known_ = {*number};
    return;
  }
  host_ = host.empty() ? "*" : host;
  port_ = port;
  if (host_.find_first_of(std::string_view("\0 :[]/", 6)) != std::string::npos) {
    host_ = to_string();
    malformed_ = true;
  } else if (host_ == "*") {
    known_ = {address("::", port), address("0.0.0.0", port)};
  } else if (::strcasecmp(host_.c_str(), "localhost") == 0) {
    known_ = {address("127.0.0.1", port), address("::1", port)};
  }
}

WEFT_COLD WEFT_INLINE std::string endpoint::to_string() const {
  if (malformed_) return detail::format("\"{}\", which is not of the form host:port", {host_});
  return host_.empty() ? known_.front().to_string() : detail::format("{}:{}", {host_, port_});
}

WEFT_COLD WEFT_INLINE std::error_code endpoint::look_up(detail::system_calls& calls,
                                                        std::vector<address>& found) const {
  std::vector<detail::socket_name> names;
  const int error = calls.resolve(host_.c_str(), names);
  if (error == EAI_SYSTEM && errno != 0) return {errno, std::system_category()};
  if (error != 0 || names.empty()) return {error != 0 ? error : EAI_NONAME, resolver_category()};
  for (const detail::socket_name& name : names) {
    const address each = address(name).with_port(port_);
    if (std::count(found.begin(), found.end(), each) == 0) found.push_back(each);
  }
  return {};
}

}  // namespace weft
