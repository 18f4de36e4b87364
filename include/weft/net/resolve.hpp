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
class name_lookup {
 public:
  name_lookup(system_calls& calls, endpoint name) : calls_(&calls), name_(std::move(name)) {}

  std::pair<std::error_code, std::vector<address>> operator()() const {
    std::vector<address> found;
    const std::error_code error = name_.look_up(*calls_, found);
    return {error, std::move(found)};
  }

 private:
  system_calls* calls_;
  endpoint name_;
};

/// A base for operations whose first step is to find the addresses of an endpoint.
class resolving : public operation {
 public:
  bool withdraw(worker& self) noexcept override { return lookup_->withdraw(self); }

 protected:
  explicit resolving(endpoint&& name) : name_(std::move(name)) { on_wake = resumption::retry; }
  resolving(resolving&&) = default;
  ~resolving() = default;

  /// False if the task will be woken, and `retry` must then call `end_lookup`.
  bool begin_lookup(worker& self) {
    found_ = name_.known();
    if (name_.is_malformed()) status = EINVAL;
    if (status != 0 || !found_.empty()) return true;
    auto& lookup = lookup_.emplace(abandonable_blocking(name_lookup(current_calls(), name_)));
    lookup.task = task;
    lookup.on_wake = resumption::retry;
    if (!lookup.start(self)) return false;
    status = lookup.status;
    return true;
  }

  void end_lookup() noexcept {
    try {
      std::tie(lookup_error_, found_) = lookup_->value();
    } catch (const std::bad_alloc&) {
      status = ENOMEM;
    }
    lookup_.reset();
  }

  bool is_looking_up() const noexcept { return static_cast<bool>(lookup_); }

  /// The first step of `value`: a resolver's error does not fit into a status.
  void report_lookup_error() const {
    if (lookup_error_) throw_error(lookup_error_, describe());
  }

  endpoint name_;
  std::vector<address> found_;

 private:
  slot<decltype(abandonable_blocking(std::declval<name_lookup>()))> lookup_;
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
