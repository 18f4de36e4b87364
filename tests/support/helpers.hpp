#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

/// A check for tasks and threads, where Catch's are unsafe. Evaluates its condition once, so the
/// condition may await, and gives its value. A failure is printed at once and fails the test case
/// when that ends. A success synchronises with nothing, so it hides no race from ThreadSanitizer.
#define EXPECT(...) \
  ::weft_test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace weft_test {

/// The function behind EXPECT.
bool expect(bool passed, const char* condition, const char* file, int line);

/// Removes and returns the messages of the EXPECTs that have failed. Any thread may call it.
std::vector<std::string> take_failures();

/// The seed for all randomness in tests: WEFT_SEED, or a fixed number. Printed when a case fails.
std::uint64_t seed();

/// How many descriptors this process has open.
std::size_t open_descriptors();

/// Blocks until every other thread of this process has started and sleeps in the kernel.
void until_threads_sleep();

/// The value of an environment variable, or `fallback` if it is unset. Exits if it is no number.
std::uint64_t number_from_environment(const char* name, std::uint64_t fallback);

}  // namespace weft_test
