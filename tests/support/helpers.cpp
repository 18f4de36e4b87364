#include "support/helpers.hpp"

#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace weft_test {
namespace {

constexpr std::uint64_t default_seed = 1;
// An EXPECT in a loop may fail a million times; the first few say all there is to say.
constexpr std::size_t failures_kept = 20;

std::mutex failures_mutex;
std::vector<std::string> failures;

/// The other threads' counts of context switches, or nothing unless all of them sleep.
std::optional<std::string> switches_of_sleepers() {
  std::string switches;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(::gettid())) continue;
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") && !line.starts_with("State:\tS")) return std::nullopt;
      if (line.starts_with("voluntary_ctxt_switches:")) switches += line;
    }
  }
  return switches;
}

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

void until_threads_sleep() {
  // One look is no snapshot: a thread may wake one that has been passed, and then sleep itself.
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    const std::optional<std::string> first = switches_of_sleepers();
    if (first && switches_of_sleepers() == first) return;
  }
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
