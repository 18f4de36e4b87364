#pragma once

#include <cerrno>
#include <new>
#include <utility>
#include <weft/net/resolve.hpp>

namespace weft::detail {

WEFT_INLINE void name_lookup::run() noexcept {
  try {
    answer_.error = name_.look_up(*calls_, answer_.found);
  } catch (const std::bad_alloc&) {
    answer_.error = {ENOMEM, std::system_category()};
  }
}

WEFT_INLINE resolving::resolving(endpoint&& name) noexcept : name_(std::move(name)) {
  on_wake = resumption::retry;
}
WEFT_INLINE resolving::resolving(resolving&& other) noexcept = default;
WEFT_INLINE resolving::~resolving() = default;

WEFT_INLINE bool resolving::withdraw(worker& self) noexcept { return lookup_->withdraw(self); }

WEFT_INLINE bool resolving::begin_lookup(worker& self) {
  found_ = name_.known();
  if (name_.is_malformed()) status = EINVAL;
  if (status != 0 || !found_.empty()) return true;
  auto& lookup = lookup_.emplace(name_lookup(current_calls(), name_));
  lookup.task = task;
  lookup.on_wake = resumption::retry;
  if (!lookup.start(self)) return false;
  status = lookup.status;
  return true;
}

WEFT_INLINE void resolving::end_lookup() noexcept {
  name_lookup::value_type answer = lookup_->value();
  lookup_error_ = answer.error;
  found_ = std::move(answer.found);
  lookup_.reset();
}

WEFT_INLINE void resolving::report_lookup_error() const {
  if (lookup_error_) throw_error(lookup_error_, describe());
}

}  // namespace weft::detail
