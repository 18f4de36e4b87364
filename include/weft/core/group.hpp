#pragma once

#include <stdexcept>
#include <string_view>
#include <weft/detail/base/check.hpp>
#include <weft/detail/sched/scheduler.hpp>

namespace weft {

namespace detail {
inline double checked_weight(double weight) {
  if (!(weight >= 1e-3 && weight <= 1e6))
    throw std::invalid_argument("weft: a group's weight must be from 0.001 to 1,000,000");
  return weight;
}
}  // namespace detail

/// A set of tasks with a share of the CPU time, made by `executor::make_group`. Busy groups share
/// by weight; tasks in no group have weight 1 together. This is a handle that any thread may use
/// while the executor lives.
class group {
 public:
  /// No group: a task spawned with it inherits its parent's.
  group() = default;
  explicit group(detail::group_record& record) noexcept : record_(&record) {}

  std::string_view name() const { return record().name; }
  double weight() const { return record().weight.load(std::memory_order_relaxed); }

  /// Takes effect within a time slice. Throws `std::invalid_argument` outside 0.001 to 1,000,000.
  void set_weight(double weight) const {
    record().weight.store(detail::checked_weight(weight), std::memory_order_relaxed);
  }

  explicit operator bool() const noexcept { return record_ != nullptr; }
  bool operator==(const group&) const = default;

  /// For the library.
  detail::group_record& record() const {
    if (record_ == nullptr) detail::misuse("this group is empty; executor::make_group makes one");
    return *record_;
  }

 private:
  detail::group_record* record_ = nullptr;
};

}  // namespace weft
