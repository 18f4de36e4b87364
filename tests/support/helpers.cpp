#include "support/helpers.hpp"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <mutex>
#include <utility>

namespace weft_test {
namespace {

constexpr std::uint64_t default_seed = 1;
// An EXPECT in a loop may fail a million times; the first few say all there is to say.
constexpr std::size_t failures_kept = 20;

std::mutex failures_mutex;
std::vector<std::string> failures;

}  // namespace

bool expect(bool passed, const char* condition, const char* file, int line) {
  if (passed) return true;
  const std::lock_guard lock(failures_mutex);
  if (failures.size() < failures_kept) {
    failures.push_back(std::string(file) + ":" + std::to_string(line) + ": EXPECT(" + condition +
                       ") failed");
    // A hang or a crash may follow, and then the case never ends.
    std::fprintf(stderr, "%s\n", failures.back().c_str());
  }
  return false;
}

std::vector<std::string> take_failures() {
  const std::lock_guard lock(failures_mutex);
  return std::exchange(failures, {});
}

std::uint64_t seed() {
  static const std::uint64_t value = number_from_environment("WEFT_SEED", default_seed);
  return value;
}

std::size_t open_descriptors() {
  const auto listed = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  return static_cast<std::size_t>(listed) - 1;  // The listing holds one of its own.
}

std::uint64_t number_from_environment(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  if (text == nullptr) return fallback;
  const char* end = text + std::strlen(text);
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(text, end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    std::fprintf(stderr, "%s must be a whole number, not '%s'\n", name, text);
    std::_Exit(EXIT_FAILURE);
  }
  return value;
}

}  // namespace weft_test
