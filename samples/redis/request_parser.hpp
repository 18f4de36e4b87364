#pragma once

// Requests in RESP2: arrays of strings, or inline commands as typed into a terminal.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "limits.hpp"

namespace redis {

/// A command's name and its arguments.
using request = std::span<const std::string_view>;

/// There is no telling where the next request starts, so the connection has to end.
struct protocol_error : std::runtime_error {
  explicit protocol_error(const std::string& why) : runtime_error("ERR Protocol error: " + why) {}
};

template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Owns the input buffer and parses it in place, going on from where it last stopped.
class request_parser {
 public:
  explicit request_parser(const limits& allowed) : allowed_(allowed) {}

  /// Where to read more input. The last request is void after this.
  std::span<char> room() {
    if (start_ != 0) {
      std::copy(buffer_.data() + start_, buffer_.data() + end_, buffer_.data());
      end_ -= start_;
      start_ = 0;
    }
    if (end_ == 0 && buffer_.size() > largest_kept) buffer_ = std::vector<char>(usual_size);
    if (end_ == buffer_.size()) buffer_.resize(2 * end_);
    return std::span(buffer_).subspan(end_);
  }

  void commit(std::size_t count) { end_ += count; }

  /// The next request, or an empty one if more input is needed. Throws `protocol_error`.
  request next() {
    words_.clear();
    while (words_.empty() && start_ != end_) {
      const bool whole = buffer_[start_] == '*' ? parse_array() : parse_inline();
      if (!whole) break;
      for (const extent& word : found_)
        words_.emplace_back(buffer_.data() + start_ + word.offset, word.size);
      found_.clear();
      start_ += parsed_;
      parsed_ = 0;
    }
    return words_;
  }

 private:
  static constexpr std::size_t usual_size = 16 << 10;
  static constexpr std::size_t largest_kept = 256 << 10;

  struct extent {
    std::size_t offset;  // From the request's start.
    std::size_t size;
  };

  /// What has arrived of this request and those after it.
  std::string_view input() const { return {buffer_.data() + start_, end_ - start_}; }

  /// Gives the line at `at` without its ending, and moves `at` past it.
  std::optional<std::string_view> take_line(std::size_t& at) const {
    std::string_view line = input().substr(at);
    const std::size_t newline = line.find('\n');
    line = line.substr(0, newline);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.size() > allowed_.line_bytes) throw protocol_error("the line is too long");
    if (newline == std::string_view::npos) return std::nullopt;
    at += newline + 1;
    return line;
  }

  std::optional<std::size_t> take_length(char type, std::size_t& at) const {
    const auto line = take_line(at);
    if (!line) return std::nullopt;
    const auto length =
        line->starts_with(type) ? to_number<std::size_t>(line->substr(1)) : std::nullopt;
    if (!length) throw protocol_error(std::string("expected '") + type + "' and a length");
    return length;
  }

  bool parse_array() {
    if (parsed_ == 0) {
      const auto count = take_length('*', parsed_);
      if (!count) return false;
      check_count(expected_ = *count);
    }
    while (found_.size() < expected_) {
      std::size_t at = parsed_;
      const auto size = take_length('$', at);
      if (!size) return false;
      if (*size > allowed_.request_bytes || at + *size + 2 > allowed_.request_bytes)
        throw protocol_error("the request is too large");
      if (input().size() < at + *size + 2) return false;
      if (input().substr(at + *size, 2) != "\r\n")
        throw protocol_error("a string is longer than its length");
      found_.push_back({at, *size});
      parsed_ = at + *size + 2;
    }
    return true;
  }

  bool parse_inline() {
    const auto line = take_line(parsed_);
    if (!line) return false;
    for (std::size_t at = 0; (at = line->find_first_not_of(" \t", at)) < line->size();) {
      const std::size_t first = at;
      if ((*line)[at] == '"' || (*line)[at] == '\'') {
        found_.push_back({first, unquote(*line, at)});
      } else {
        at = std::min(line->find_first_of(" \t", at), line->size());
        found_.push_back({first, at - first});
      }
    }
    check_count(found_.size());
    return true;
  }

  /// Overwrites the quoted word at `at` with its meaning, moves `at` past it, and gives its size.
  /// Double quotes allow the escapes \n, \r and \t, and a backslash before any other character.
  std::size_t unquote(std::string_view line, std::size_t& at) {
    char* const word = buffer_.data() + start_ + at;
    const char quote = line[at++];
    for (std::size_t size = 0; at < line.size();) {
      char letter = line[at++];
      if (letter == quote) return size;
      if (letter == '\\' && quote == '"' && at < line.size()) {
        letter = line[at++];
        if (const auto index = std::string_view("nrt").find(letter); index < 3)
          letter = "\n\r\t"[index];
      }
      word[size++] = letter;
    }
    throw protocol_error("unbalanced quotes");
  }

  void check_count(std::size_t count) const {
    if (count > allowed_.arguments) throw protocol_error("too many arguments");
  }

  const limits& allowed_;
  std::vector<char> buffer_ = std::vector<char>(usual_size);
  std::size_t start_ = 0;  // Of the request that is being parsed.
  std::size_t end_ = 0;
  std::size_t parsed_ = 0;  // From `start_`.
  std::size_t expected_ = 0;
  std::vector<extent> found_;
  std::vector<std::string_view> words_;
};

}  // namespace redis
