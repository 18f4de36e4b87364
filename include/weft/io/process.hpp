#pragma once

#include <array>
#include <concepts>
#include <csignal>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/io/child_state.hpp>
#include <weft/io/disk_operation.hpp>
#include <weft/io/pipe.hpp>

namespace weft {

/// A program and its arguments, as `{"sort", "-r", path}` or as a range of strings. No shell sees
/// them. A program without a slash is looked up in this process's `PATH`.
class command {
 public:
  // Not an initializer_list, which GCC 12 cannot compile inside co_await.
  template <std::convertible_to<file_path>... Words>
    requires(sizeof...(Words) > 0)
  command(const Words&... words) : words_{file_path(words).text()...} {}

  template <std::ranges::input_range Words>
    requires(!std::convertible_to<Words, file_path> &&
             std::convertible_to<std::ranges::range_reference_t<const Words>, file_path>)
  command(const Words& words) {
    for (const auto& word : words) words_.push_back(file_path(word).text());
  }

  const std::vector<std::string>& words() const noexcept { return words_; }

 private:
  std::vector<std::string> words_;
};

/// Where a standard stream of a child leads.
enum class stdio : std::uint8_t {
  inherit,  ///< Where this process's does.
  pipe,     ///< To the member of `process` that has the same name.
  null,     ///< To /dev/null.
  output,   ///< For `errors` only: where the child's output does.
};

/// `process::spawn` copies what these refer to.
struct process_options {
  stdio input = stdio::inherit;
  stdio output = stdio::inherit;
  stdio errors = stdio::inherit;
  /// The child's working directory, if not this process's.
  std::string_view directory{};
  /// "NAME=value" entries, which add to this process's environment or replace a part of it.
  std::span<const std::string> environment{};
  /// If false, `environment` is all that the child gets.
  bool inherit_environment = true;
};

/// A child process. It is move-only, and its destructor kills a child that still runs, with
/// `SIGKILL`, and has it reaped.
///
/// The child gets no descriptor but its standard streams, no blocked signal, the default for
/// `SIGPIPE`, and all the CPUs that the executor was made with.
class process {
  class spawn_operation;

 public:
  process() = default;

  /// Starts a child from a blocking thread. Fails with the system's error, such as `ENOENT` for a
  /// missing program. A cancel either comes before there is a child, or gives it. Throws
  /// `std::invalid_argument` for an empty command, a null character or a malformed option.
  [[nodiscard("await it")]] static spawn_operation spawn(command line,
                                                         const process_options& options = {});

  /// Waits for the end, and may be repeated. A `select` arm. Cancelling leaves the child running.
  /// A child may not end until `input` is closed, and `output` and `errors` are read.
  [[nodiscard("await it")]] detail::exit_operation wait() {
    return detail::exit_operation(*child_);
  }

  /// Sends a signal, unless the child has ended. Any thread. Throws `std::system_error`.
  void kill(int signal = SIGKILL);

  pid_t pid() const { return (*child_).id; }

  /// Each is open if its option was `stdio::pipe`, and may be moved away.
  pipe_stream input;
  pipe_stream output;
  pipe_stream errors;

 private:
  detail::child_handle child_;
};

class process::spawn_operation final : public detail::disk_operation {
 public:
  spawn_operation(command&& line, const process_options& options);

  WEFT_INLINE std::string describe() const override;
  process value() noexcept { return std::move(made_); }

 private:
  WEFT_INLINE int call() override;

  command line_;
  std::array<stdio, 3> streams_;
  std::string directory_;
  std::vector<std::string> environment_;
  process made_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/process.ipp>
#endif
