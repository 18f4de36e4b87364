#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace weft {

/// A simulated run that went wrong. `what()` gives the seed, the reason and how to replay it.
class sim_failure : public std::runtime_error {
 public:
  /// For the library.
  sim_failure(std::uint64_t seed, std::string_view reason, std::exception_ptr cause = nullptr)
      : runtime_error(
            fmt::format("weft: seed {0} failed (replay it with WEFT_SEED={0}): {1}", seed, reason)),
        seed_(seed),
        cause_(std::move(cause)) {}  // NOLINT(bugprone-throw-keyword-missing)

  /// The seed that replays the run.
  std::uint64_t seed() const noexcept { return seed_; }

  /// The program's own exception, if there was one.
  const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::uint64_t seed_;
  std::exception_ptr cause_;
};

/// A run in which no task could go on, or that passed `sim_options::time_limit`.
class sim_deadlock : public sim_failure {
 public:
  /// For the library.
  sim_deadlock(std::uint64_t seed, const std::string& reason, const std::string& dump)
      : sim_failure(seed, reason + '\n' + dump), dump_size_(dump.size()) {}

  /// `executor::dump` at that moment. It is also the end of `what()`.
  std::string dump() const {
    const std::string_view text = what();
    return std::string(text.substr(text.size() - std::min(dump_size_, text.size())));
  }

 private:
  std::size_t dump_size_;
};

}  // namespace weft
