#pragma once

// The command line and the exit status of the sample servers.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sample {

struct usage_error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Each call takes its words out. Ask for the options first, and call `finish` last.
class command_line {
 public:
  command_line(int count, char** words) : words_(words + 1, words + count) {}

  bool flag(std::string_view name) { return std::erase(words_, name) != 0; }

  std::optional<std::string> option(const std::string& name) {
    const auto found = std::ranges::find(words_, name);
    if (found == words_.end()) return std::nullopt;
    if (found + 1 == words_.end()) throw usage_error(name + " needs a value");
    std::string value = found[1];
    words_.erase(found, found + 2);
    return value;
  }

  std::chrono::milliseconds milliseconds(const std::string& name, std::chrono::milliseconds usual) {
    const auto text = option(name);
    if (!text) return usual;
    std::uint32_t count = 0;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, count).ptr != end || count == 0)
      throw usage_error(name + " needs a positive number of milliseconds");
    return std::chrono::milliseconds(count);
  }

  std::string operand(const std::string& name) {
    if (words_.empty()) throw usage_error(name + " is missing");
    if (words_.front().starts_with('-')) finish();
    std::string word = words_.front();
    words_.erase(words_.begin());
    return word;
  }

  void finish() const {
    if (!words_.empty()) throw usage_error("unexpected " + words_.front());
  }

 private:
  std::vector<std::string> words_;
};

/// Calls `body`, and gives the exit status: 1 after an error and 2 after a mistake in the usage.
inline int run_main(const char* name, const char* usage, command_line given,
                    void (*body)(command_line&)) try {
  if (given.flag("--help")) {
    std::fputs(usage, stdout);
  } else {
    body(given);
  }
  return 0;
} catch (const usage_error& error) {
  std::fprintf(stderr, "%s: %s\n%s", name, error.what(), usage);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", name, error.what());
  return 1;
}

}  // namespace sample
