#pragma once

// Boost.Beast's parser and an input buffer. Only request_parser.cpp includes Boost.

#include <cstddef>
#include <memory>
#include <span>

#include "message.hpp"

namespace http {

class request_parser {
 public:
  static constexpr std::size_t head_limit = 16 << 10;
  static constexpr std::size_t body_limit = 1 << 20;

  enum class progress {
    nothing_yet,
    incomplete,
    awaits_continue,  ///< Incomplete, and the client sends no more until it is told to.
    complete,
    refused,  ///< There is no telling where the next request starts.
  };

  request_parser();
  ~request_parser();

  /// Where to read more input, after `parse` has asked for it.
  std::span<char> room();
  void commit(std::size_t count);

  /// Parses what has arrived. After a complete request it starts on the next.
  progress parse();

  request& current();
  status_line why_refused() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace http
