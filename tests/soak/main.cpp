// Runs every kind of episode side by side on one executor, in phases. Between phases no task runs,
// so what the process holds can be compared.

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <thread>
#include <vector>

#include "soak/locks.hpp"
#include "soak/messages.hpp"
#include "soak/sockets.hpp"
#include "soak/trees.hpp"
#include "soak/vitals.hpp"

namespace soak {
namespace {

using namespace std::chrono_literals;
using seconds = std::chrono::duration<double>;

constexpr std::array faults{"lost-message", "repeated-message", "lost-byte",      "repeated-byte",
                            "hang",         "memory-leak",      "descriptor-leak"};
constexpr int lanes_per_kind = 3, least_phases = 8;
constexpr seconds longest_phase = 5s, longest_soak = 24h * 365;

template <class Episode>
task<> repeat(dice random, weft::clock::time_point end) {
  try {
    do {
      random.calm = random.one_in(4);
      Episode episode(random);
      co_await episode.run();
      episodes.add();
    } while (weft::clock::now() < end);
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

/// Returns once every lane has finished the episode that it was in at `end`. Dumps meanwhile.
void run_phase(weft::executor& executor, dice& random, weft::clock::time_point end) {
  const std::chrono::seconds patience(weft_test::number_from_environment("WEFT_TEST_TIMEOUT", 60));
  // In case the hang is in the dump itself.
  if (patience > 0s) ::alarm(static_cast<unsigned>((longest_phase + patience + 1min).count()));

  std::vector<weft::join_handle<void>> lanes;
  for (int lane = 0; lane < lanes_per_kind; ++lane) {
    for (auto* kind : {repeat<message_episode>, repeat<lock_episode>, repeat<tree_episode>,
                       repeat<socket_episode>})
      lanes.push_back(executor.spawn(kind(random.split(), end)));
  }
  const auto is_over = [&] {
    return std::ranges::all_of(lanes, [](const auto& lane) { return lane.done(); }) &&
           executor.stats().tasks_alive == 0;
  };
  while (!is_over()) {
    // A planted hang comes with little patience, which a slow start must not use up.
    const bool is_timed = patience > 0s && (planted != "hang" || is_hanging);
    if (is_timed && weft::clock::now() > end + patience) fail("a hang\n" + executor.dump());
    if (random.one_in(8)) check(!executor.dump().empty(), "a dump is empty");
    std::this_thread::sleep_for(10ms);
  }
  for (auto& lane : lanes) lane.get();
}

void plant_leaks(unsigned workers) {
  static std::vector<std::vector<char>> hoard;
  if (planted == "memory-leak") hoard.emplace_back(vitals::heap_slack(workers));
  if (planted == "descriptor-leak") ::open("/dev/null", O_RDONLY | O_CLOEXEC);
}

void show_progress(seconds elapsed, const vitals& now) {
  fmt::print("{:7.1f} {:9} {:10} {:7} {:9} {:9} {:7} {:6} {:8} {:8} {:4}\n", elapsed.count(),
             episodes.total(), messages.total(), bytes.total() / vitals::mebibyte, cancels.total(),
             timeouts.total(), resets.total(), stuck_workers.total(), now.heap / 1024,
             now.resident / 1024, now.descriptors);
  std::fflush(stdout);
}

void run_for(seconds length) {
  weft::options options{.stall_threshold = 10ms};
  options.on_stall = [](const weft::stall_report& stall) {
    check(!stall.text.empty(), "a stall report is empty");
  };
  options.on_unhandled = [](const weft::unhandled_error& error) {
    check(error.superseded, "nobody observed the failure of " + error.task);
  };
  weft::executor executor(options);
  fmt::print("soak: {} s on {}, {} workers, WEFT_SEED={}\n", length.count(),
             to_string(executor.backend()), executor.workers(), weft_test::seed());
  std::puts(
      "seconds  episodes   messages     MiB   cancels  timeouts  resets  stuck "
      "heap KiB  RSS KiB  fds");

  dice random(weft_test::seed());
  const int phases = std::max(least_phases, static_cast<int>(std::ceil(length / longest_phase)));
  const auto phase_length = std::chrono::duration_cast<weft::clock::duration>(length / phases);
  const auto start = weft::clock::now();
  vitals warm;
  for (int phase = 1; phase <= phases; ++phase) {
    run_phase(executor, random, start + phase * phase_length);
    plant_leaks(executor.workers());
    const vitals now = vitals::measure(executor);
    show_progress(weft::clock::now() - start, now);
    if (phase <= phases / 4) warm = now;
    now.check_against(warm, executor.workers());
  }
}

int usage() {
  fmt::print(stderr, "Usage: soak [SECONDS [--plant FAULT]]\nThe faults are: {}\n",
             fmt::join(faults, ", "));
  return 2;
}

}  // namespace
}  // namespace soak

int main(int count, char** words) {
  const std::vector<std::string> given(words + 1, words + count);
  double length = 600;
  if (!given.empty()) {
    const char* end = given[0].data() + given[0].size();
    const auto parsed = std::from_chars(given[0].data(), end, length);
    const bool is_sane = length > 0 && length <= soak::longest_soak.count();
    if (parsed.ec != std::errc() || parsed.ptr != end || !is_sane) return soak::usage();
  }
  if (given.size() > 1) {
    if (given.size() != 3 || given[1] != "--plant") return soak::usage();
    if (std::ranges::find(soak::faults, given[2]) == soak::faults.end()) return soak::usage();
    soak::planted = given[2];
  }
  soak::run_for(soak::seconds(length));
  std::puts("soak: passed");
}
