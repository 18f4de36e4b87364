#include "support/conditions.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>
#include <weft/core/options.hpp>

namespace weft_test {
namespace {

int fail_every_third_submit() {
  static std::atomic<unsigned> calls{0};
  return calls.fetch_add(1, std::memory_order_relaxed) % 3 == 0 ? EAGAIN : 0;
}

void apply_condition(const std::string& name) {
  weft::detail::test_knobs& knobs = weft::detail::default_knobs;
  if (name == "tiny-ring") {
    knobs.ring_entries = 8;
  } else if (name == "no-membarrier") {
    knobs.heavy_barriers = false;
  } else if (name == "no-rescue") {
    knobs.rescue = false;
  } else if (name == "scatter") {
    knobs.scatter = true;
  } else if (name == "failing-submits") {
    knobs.submit_fault = fail_every_third_submit;
  } else if (name == "16-workers") {
    ::setenv("WEFT_WORKERS", "16", 1);
  } else {
    throw std::invalid_argument("'" + name +
                                "' is none of tiny-ring, no-membarrier, no-rescue, scatter, "
                                "failing-submits and 16-workers");
  }
}

[[maybe_unused]] const bool applied_before_main = [] {
  try {
    if (const char* list = std::getenv("WEFT_TEST_CONDITIONS")) apply_conditions(list);
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "WEFT_TEST_CONDITIONS: %s\n", error.what());
    std::_Exit(EXIT_FAILURE);
  }
  return true;
}();

}  // namespace

void apply_conditions(std::string_view list) {
  std::istringstream items{std::string(list)};
  for (std::string item; std::getline(items, item, ',');) {
    std::istringstream words(item);
    for (std::string name; words >> name;) apply_condition(name);
  }
}

}  // namespace weft_test
