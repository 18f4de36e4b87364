// Gives every test case a watchdog, turns failed EXPECTs into Catch failures, and prints the
// counts.

#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "support/test.hpp"

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using listener_base = Catch::EventListenerBase;
#else
using listener_base = Catch::TestEventListenerBase;
#endif

#include <chrono>
#include <iostream>
#include <memory>

#include "support/watchdog.hpp"

namespace weft_test {
namespace {

constexpr std::uint64_t default_limit_seconds = 60;

class listener : public listener_base {
 public:
  using listener_base::listener_base;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    if (!watchdog_) {
      watchdog_ = std::make_unique<watchdog>(std::chrono::seconds(
          number_from_environment("WEFT_TEST_TIMEOUT", default_limit_seconds)));
    }
    watchdog_->watch(test.name);
  }

  // The body of a case is a section too, and its end is the last event at which a failure counts.
  void sectionEnded(const Catch::SectionStats& section) override {
    listener_base::sectionEnded(section);
    try {
      for (const std::string& failure : take_failures()) FAIL_CHECK(failure);
    } catch (const Catch::TestFailureException&) {
      return;  // Thrown under --abort, after the failure has been counted.
    }
  }

  void testCaseEnded(const Catch::TestCaseStats& test) override {
    if (test.totals.testCases.failed > 0) std::cerr << "failed with WEFT_SEED=" << seed() << '\n';
  }

  // scripts/count_tests.py reads this line.
  void testRunEnded(const Catch::TestRunStats& run) override {
    const auto& cases = run.totals.testCases;
    std::cerr << "cases: " << cases.passed + cases.failedButOk << " passed, " << cases.failed
              << " failed\n";
  }

 private:
  std::unique_ptr<watchdog> watchdog_;
};

CATCH_REGISTER_LISTENER(listener)

}  // namespace
}  // namespace weft_test
