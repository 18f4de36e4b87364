#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Where errors go that nobody observed. A join handle can outlive its executor, so this is
/// counted; the count is intrusive because a task block has one word to spare.
class error_sink : immovable {
 public:
  /// `superseded` means that another error was thrown in its place.
  using handler = std::function<void(std::string task, std::exception_ptr, bool superseded)>;

  struct releaser {
    void operator()(error_sink* sink) const noexcept {
      if (sink->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete sink;
    }
  };
  using reference = std::unique_ptr<error_sink, releaser>;

  static reference make(handler report) { return reference(new error_sink(std::move(report))); }

  reference share() noexcept {
    references_.fetch_add(1, std::memory_order_relaxed);
    return reference(this);
  }

  const handler report;

 private:
  explicit error_sink(handler function) : report(std::move(function)) {}

  std::atomic<std::size_t> references_{1};
};

}  // namespace weft::detail
