#pragma once

#include <sys/types.h>

#include <chrono>
#include <string_view>

namespace weft_test {

/// Aborts this process, naming the test, when a test case runs for too long.
///
/// It is a child process. A thread would disturb the tests that fork, count threads or block
/// signals, and a timer's signal can be blocked, or deferred for ever by ThreadSanitizer.
class watchdog {
 public:
  /// Construct it while no other thread runs. A limit of zero means none.
  explicit watchdog(std::chrono::milliseconds limit);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

  /// Starts the clock afresh. It stands still until the first call.
  void watch(std::string_view test_name) const;

 private:
  int socket_;
  pid_t process_;
};

}  // namespace weft_test
