#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <vector>
#include <weft/core/blocking.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/net/endpoint.hpp>

namespace weft {

namespace detail {

/// The part of resolving that blocks. It owns all that it uses, as it may be abandoned.
class name_lookup final : public blocking_job {
 public:
  struct value_type {
    std::error_code error;
    std::vector<address> found;
  };

  name_lookup(system_calls& calls, endpoint name) : calls_(&calls), name_(std::move(name)) {}

  WEFT_INLINE void run() noexcept override;
  value_type take() noexcept { return std::move(answer_); }

 private:
  system_calls* calls_;
  endpoint name_;
  value_type answer_;
};

/// A base for operations whose first step is to find the addresses of an endpoint.
class resolving : public operation {
 public:
  WEFT_INLINE bool withdraw(worker& self) noexcept override;

 protected:
  explicit resolving(endpoint&& name) noexcept;
  resolving(resolving&& other) noexcept;
  ~resolving();

  /// False if the task will be woken, and `retry` must then call `end_lookup`.
  bool begin_lookup(worker& self);
  void end_lookup() noexcept;
  bool is_looking_up() const noexcept { return static_cast<bool>(lookup_); }

  /// The first step of `value`: a resolver's error does not fit into a status.
  void report_lookup_error() const;

  endpoint name_;
  std::vector<address> found_;

 private:
  slot<blocking_operation<name_lookup, true>> lookup_;
  std::error_code lookup_error_;
};

class resolve_operation final : public resolving {
 public:
  explicit resolve_operation(endpoint&& name) : resolving(std::move(name)) {}

  bool start(worker& self) { return begin_lookup(self); }

  bool retry(worker& /*self*/) noexcept override {
    end_lookup();
    return true;
  }

  std::string describe() const override { return "resolve " + name_.to_string(); }

  std::vector<address> value() {
    report_lookup_error();
    return std::move(found_);
  }
};

}  // namespace detail

/// Gives the addresses of "host:port", at least one, in the order in which to try them. A name is
/// looked up by `getaddrinfo` on a blocking thread, and fails with an error of `resolver_category`.
/// A cancel or a timeout returns at once; the look-up runs on, and the executor's destructor waits
/// for it.
[[nodiscard("await it")]] inline detail::resolve_operation resolve(endpoint name) {
  return detail::resolve_operation(std::move(name));
}

/// The same, with the port apart.
[[nodiscard("await it")]] inline detail::resolve_operation resolve(std::string_view host,
                                                                   port_number port) {
  return resolve(endpoint(host, port));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/resolve.ipp>
#endif
