#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <weft/core/options.hpp>

#include "support/conditions.hpp"
#include "support/test.hpp"
#include "support/watchdog.hpp"

using weft_test::contains;
using weft_test::run_in_child;

TEST_CASE("EXPECT evaluates its condition once") {
  int evaluations = 0;
  CHECK(EXPECT(++evaluations == 1));
  CHECK(evaluations == 1);
}

TEST_CASE("a case that fails an EXPECT on another thread", "[.][fails]") {
  std::thread([] { EXPECT(1 + 1 == 3); }).join();
}

TEST_CASE("a failed EXPECT fails the run, with its place and the seed", "[native]") {
  const auto child = run_in_child([] {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::setenv("WEFT_SEED", "42", 1);
    ::execl("/proc/self/exe", "support_tests", "[fails]", nullptr);
  });
  CHECK(child.exit_status == 1);
  CHECK_THAT(child.errors, contains("support_test.cpp:") && contains("EXPECT(1 + 1 == 3) failed"));
  CHECK_THAT(child.errors, contains("WEFT_SEED=42") && contains("cases: 0 passed, 1 failed"));
}

TEST_CASE("a child reports how it ended and what it wrote") {
  CHECK(run_in_child([] {}).succeeded());
  CHECK(run_in_child([] { ::_exit(3); }).exit_status == 3);
  CHECK(run_in_child([] { EXPECT(false); }).exit_status == 1);
  CHECK(run_in_child([] { throw std::runtime_error("escaped"); }).aborted());

  const auto child = run_in_child([] {
    std::fputs("misuse", stderr);
    std::abort();
  });
  CHECK(child.aborted());
  CHECK(child.errors.starts_with("misuse"));  // An emulator adds a line.
}

TEST_CASE("a child may start threads") {
  CHECK(run_in_child([] { std::thread([] {}).join(); }).succeeded());
}

TEST_CASE("the watchdog aborts a test that hangs, and names it") {
  const auto child = run_in_child([] {
    const weft_test::watchdog watchdog(std::chrono::milliseconds(200));
    watchdog.watch("the one that hangs");
    std::this_thread::sleep_for(std::chrono::seconds(30));
  });
  CHECK(child.aborted());
  CHECK_THAT(child.errors, contains("the one that hangs"));
}

TEST_CASE("open descriptors are counted") {
  const std::size_t before = weft_test::open_descriptors();
  const int copy = ::dup(STDERR_FILENO);
  CHECK(weft_test::open_descriptors() == before + 1);
  ::close(copy);
  CHECK(weft_test::open_descriptors() == before);
}

TEST_CASE("conditions become the defaults of every executor") {
  const auto child = run_in_child([] {
    weft_test::apply_conditions(
        "tiny-ring, no-membarrier,no-rescue,,scatter,failing-submits,16-workers");
    const auto knobs = weft::options{}.knobs;
    EXPECT(knobs.ring_entries == 8 && !knobs.heavy_barriers && !knobs.rescue);
    EXPECT(knobs.scatter && weft_test::number_from_environment("WEFT_WORKERS", 0) == 16);
    int failures = 0;
    for (int call = 0; call < 30; ++call) failures += knobs.submit_fault() != 0 ? 1 : 0;
    EXPECT(failures == 10);
  });
  CHECK(child.succeeded());
}

TEST_CASE("a misspelt condition stops the run", "[native]") {
  const auto child = run_in_child([] {
    ::setenv("WEFT_TEST_CONDITIONS", "scatter,no-resque", 1);
    ::execl("/proc/self/exe", "support_tests", "[fails]", nullptr);
  });
  CHECK(child.exit_status == 1);
  CHECK_THAT(child.errors, contains("WEFT_TEST_CONDITIONS: 'no-resque' is none of"));
}
