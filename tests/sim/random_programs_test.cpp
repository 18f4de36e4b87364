// The runtime under its own simulator: random programs must lose, repeat and leak nothing.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>

#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;
using namespace weft_test;

namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// Few values, so that timers often tie.
std::chrono::microseconds moment() { return sim::random(4) * 50us; }

class program {
 public:
  /// Gives a log of the run.
  task<std::string> run() {
    tcp_ = co_await loopback_pair();
    tcp_.first.set_option(SOL_SOCKET, SO_SNDBUF, 1);
    tcp_.second.set_option(SOL_SOCKET, SO_RCVBUF, 1);
    co_await when_all(actor(), actor(), actor(), actor(), talk(), listen(), dial(), answer());

    for (const auto& each : channels_)
      while (const auto left = each.try_recv()) received_.insert(*left);
    require(sent_ == received_, "each message that was sent arrives once");
    require(heard_ == text_, "each byte that was written arrives once, in order");
    require(greeted_ == dials, "each connection is accepted once");
    require(witness_.use_count() == 1, "every frame is destroyed");
    const auto unlocked = co_await with_timeout(0s, lock_.lock());
    const auto all_permits = co_await with_timeout(0s, permits_.acquire(2));
    co_return log_ + this_executor().dump();
  }

 private:
  static constexpr int dials = 3;

  const channel<int>& any_channel() { return channels_[sim::random(channels_.size())]; }

  void receive(const std::optional<int>& message) { received_.insert(*message); }

  task<> leaf(std::shared_ptr<int> /*witness*/) {
    const int message = ++messages_;
    const int kind = sim::random(8);
    log_ += fmt::format("{}@{}+{} ", kind, this_worker(), clock::now().time_since_epoch().count());
    if (kind < 2) {
      co_await any_channel().send(message);
      sent_.insert(message);
    } else if (kind == 2) {
      receive(co_await any_channel().recv());
    } else if (kind < 5) {
      const auto won = co_await select(any_channel().send(message), any_channel().recv(),
                                       any_channel().recv(), permits_.acquire(2), sleep(moment()));
      if (won.index() == 0) sent_.insert(message);
      if (won.index() == 1) receive(std::get<1>(won));
      if (won.index() == 2) receive(std::get<2>(won));
    } else if (kind == 5) {
      const auto held = co_await lock_.lock();
      require(holder_.expired(), "a mutex excludes");
      const auto token = std::make_shared<int>();
      holder_ = token;
      co_await sleep(moment());
    } else if (kind == 6) {
      const auto got = co_await attempt(with_timeout(moment(), any_channel().recv()));
      if (got) receive(*got);
    } else {
      const auto permit = co_await permits_.acquire();
      co_await blocking([this] { log_ += "call "; });
    }
  }

  task<> tree(int depth) {
    const int kind = depth == 0 ? 0 : sim::random(8);
    const auto branch = [this, depth] { return tree(depth - 1); };
    if (kind == 0) {
      co_await leaf(witness_);
    } else if (kind == 1) {
      co_await when_all(branch, branch, branch);
    } else if (kind == 2) {
      co_await race(branch, branch);
    } else if (kind == 3) {
      static_cast<void>(co_await attempt(with_timeout(moment(), branch)));
    } else if (kind == 4) {
      co_await with_scope([&](scope& tasks) -> task<> {
        tasks.spawn(branch);
        const auto second = tasks.spawn(branch);
        co_await select(second.finished(), sleep(moment()));
        sim::random(2) == 0 ? tasks.cancel() : second.cancel();
      });
    } else if (kind == 5) {
      auto child = spawn(branch);
      static_cast<void>(co_await attempt(with_timeout(moment(), child)));
    } else if (kind == 6) {
      static_cast<void>(co_await attempt(finally(branch, with_timeout(moment(), branch))));
    } else {
      co_await run_on(sim::random(this_executor().workers()), branch);
    }
  }

  task<> actor() {
    for (int round = 0; round < 3; ++round)
      static_cast<void>(co_await attempt(with_timeout(1ms, tree(3))));
  }

  task<> talk() {
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + sim::random(6000U));
      const auto written = co_await attempt(with_timeout(moment(), tcp_.first.write_all(piece)));
      rest.remove_prefix(written ? piece.size() : tcp_.first.resume_writes());
      co_await sleep(moment());
    }
    co_await tcp_.first.shutdown_write();
  }

  task<> listen() {
    for (bool ended = false; !ended; co_await sleep(moment())) {
      char buffer[2048];
      const auto hear = [&](std::size_t count) {
        heard_.append(buffer, count);
        ended = count == 0;
      };
      const auto read = [&]() -> task<> { hear(co_await tcp_.second.read(buffer)); };
      if (sim::random(2) == 0) {
        co_await race(read, sleep(moment()));
        continue;
      }
      const auto won =
          co_await select(tcp_.second.read(buffer), any_channel().recv(), sleep(moment()));
      if (won.index() == 0) hear(std::get<0>(won));
      if (won.index() == 1) receive(std::get<1>(won));
    }
  }

  /// It also closes each connection under a pending read.
  task<> dial() {
    for (int count = 0; count < dials; ++count) {
      co_await sleep(moment());
      auto stream = co_await tcp_stream::connect(listener_.local_address());
      char buffer[1];
      const auto close = [&]() -> task<> {
        co_await sleep(moment());
        co_await stream.close();
      };
      const auto ends = co_await when_all(attempt(stream.read(buffer)), close);
      require(error_in(std::get<0>(ends)) == errc::closed, "a close ends a pending read");
    }
  }

  task<> answer() {
    std::vector<tcp_stream> kept;
    for (; greeted_ < dials; greeted_ = static_cast<int>(kept.size())) {
      auto timed = co_await attempt(with_timeout(moment(), listener_.accept()));
      if (timed) kept.push_back(std::move(*timed));
      auto won = co_await select(listener_.accept(), sleep(moment()));
      if (won.index() == 0) kept.push_back(std::move(std::get<0>(won)));
    }
    accepted_ = std::move(kept);
  }

  const std::array<channel<int>, 3> channels_{channel<int>(0), channel<int>(1), channel<int>(3)};
  int messages_ = 0;
  std::multiset<int> sent_;
  std::multiset<int> received_;
  mutex lock_;
  std::weak_ptr<int> holder_;
  semaphore permits_{2};
  std::shared_ptr<int> witness_ = std::make_shared<int>();

  std::pair<tcp_stream, tcp_stream> tcp_;
  const std::string text_ = numbered_text(10'000);
  std::string heard_;
  tcp_listener listener_ = tcp_listener::bind("127.0.0.1:0");
  std::vector<tcp_stream> accepted_;
  int greeted_ = 0;
  std::string log_;
};

std::string run_program(std::uint64_t seed) {
  sim_options chosen{.seed = seed, .workers = 1 + seed % 5, .time_limit = 1min};
  if (seed % 2 == 0)
    chosen.faults = {.delay = 100us, .short_reads = 0.2, .short_writes = 0.2, .stalls = 0.002};
  if (seed % 3 == 0) chosen.turn_time = 20us;
  chosen.shuffle = seed % 7 != 0;
  chosen.unfenced_locks = seed % 11 < 4;
  return simulate(chosen, []() -> task<std::string> {
    program random;
    co_return co_await random.run();
  });
}

std::string fingerprint() {
  std::string logs;
  for (std::uint64_t seed = 0; seed < 12; ++seed) logs += run_program(seed);
  return fmt::format("fingerprint {}\n", std::hash<std::string>()(logs));
}

}  // namespace

TEST_CASE("random programs of channels, selects, timeouts, cancels and sockets lose nothing") {
  CHECK_NOTHROW(explore(number_from_environment("WEFT_SIM_RUNS", 150), run_program));
}

TEST_CASE("print the fingerprint", "[.]") { std::fputs(fingerprint().c_str(), stdout); }

TEST_CASE("a seed gives the same run again, and in another process", "[native]") {
  CHECK(run_program(1) != run_program(1 + 2 * 3 * 5 * 7 * 11));
  const std::string first = fingerprint();
  simulate({.workers = 300}, yield());  // Later pools now get other locks and other addresses.
  CHECK(fingerprint() == first);

  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  const child_result other = run_in_child([&] {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::setenv("WEFT_WORKERS", "7", 1);
    ::execl(self.c_str(), self.c_str(), "print the fingerprint", nullptr);
  });
  CHECK_THAT(other.errors, contains(first));
}
