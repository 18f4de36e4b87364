// The Redis sample's own code, under every fault.

#include <fmt/format.h>

#include <set>

#include "../../samples/redis/server.hpp"
#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;

namespace {

/// Gives a one-line reply, or the last string of a longer one.
task<std::string> ask_once(std::string command) {
  auto connection = co_await tcp_stream::connect("redis:6379");
  co_await connection.write_all(command, "\r\n");
  buffered_reader replies(connection);
  for (int lines = 1;;) {
    const auto line = co_await replies.read_until("\r\n");
    if (!line) throw std::system_error(errc::unexpected_end);
    if (*line == "*2") lines += 2;
    if (line->starts_with('$') && *line != "$-1") continue;
    if (--lines == 0) co_return *line;
  }
}

/// Tries until it is answered, and counts the tries.
task<std::string> ask(std::string command, int* tries = nullptr) {
  for (;; co_await sleep(10ms)) {
    if (tries != nullptr) ++*tries;
    const auto reply = co_await attempt(with_timeout(5s, ask_once(command)));
    if (reply) co_return *reply;
  }
}

struct tally {
  int tries = 0;
  std::set<std::string> counts;
};

task<> client(std::string name, tally& increments) {
  for (int round = 0; round < 3; ++round) {
    const std::string stored = co_await ask(fmt::format("SET {} value{}", name, round));
    const std::string read = co_await ask("GET " + name);
    EXPECT(stored == "+OK" && read == fmt::format("value{}", round));
    const std::string count = co_await ask("INCR shared", &increments.tries);
    EXPECT(increments.counts.insert(count).second);
  }
}

task<> clients() {
  tally increments;
  co_await when_all(sim::on_host("one", client("first", increments)),
                    sim::on_host("two", client("second", increments)));
  co_await ask("SET brief x EX 3600");
  sim::set_faults(sim_faults::harmless());
  co_await sleep(2h);

  const std::string shared = co_await ask("GET shared");
  EXPECT(std::stoi(shared) >= 6 && std::stoi(shared) <= increments.tries);
  const std::string expired = co_await ask("GET brief");
  EXPECT(expired == "$-1");
  const auto handed = co_await when_all(ask("BLPOP jobs 0"), ask("RPUSH jobs work"));
  EXPECT(std::get<0>(handed) == "work");
}

task<> server() {
  auto listener = tcp_listener::bind(":6379");
  co_await redis::serve(listener);
}

}  // namespace

TEST_CASE("the Redis sample keeps its data through resets, refusals, delays and partitions") {
  sim_options chosen{.faults = sim_faults::all(), .time_limit = 3h};
  chosen.faults.resets = 0.05;
  chosen.faults.emfile = 0.005;  // The server prints these.
  CHECK_NOTHROW(explore(25, chosen, [] { return race(sim::on_host("redis", server), clients); }));
}
