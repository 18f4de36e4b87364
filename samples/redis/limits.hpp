#pragma once

#include <cstddef>

namespace redis {

/// What one client may ask of the server. Only memory limits the data that is stored.
struct limits {
  /// A request past one of these three gets an error, and its connection is closed.
  std::size_t line_bytes = 64 << 10;  ///< Of an inline command.
  std::size_t request_bytes = 8 << 20;
  std::size_t arguments = 65536;
  /// A subscriber for which more than this is waiting is disconnected.
  std::size_t backlog_bytes = 16 << 20;
  /// Further clients wait to be accepted.
  std::size_t connections = 10'000;
};

}  // namespace redis
