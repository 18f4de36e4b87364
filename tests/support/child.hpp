#pragma once

#include <csignal>
#include <functional>
#include <string>

namespace weft_test {

/// How a child process ended.
struct child_result {
  int exit_status = -1;  ///< -1 if a signal ended it.
  int signal = 0;        ///< 0 if it exited.
  std::string errors;    ///< All that it wrote to standard error.

  bool succeeded() const { return exit_status == 0; }
  bool aborted() const { return signal == SIGABRT; }
};

/// Runs `body` in a forked child, for code that aborts or changes the process, and waits for it.
/// The child exits with 0, or with 1 if an EXPECT failed; an exception that escapes terminates it.
/// Call it while no other thread runs, and keep Catch's assertions out of `body`.
child_result run_in_child(const std::function<void()>& body);

}  // namespace weft_test
