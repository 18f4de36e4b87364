#include <algorithm>

#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;
using namespace weft_test;

namespace {

task<tcp_listener> listen_at(std::string where) { co_return tcp_listener::bind(where); }

/// The ends on "main" and on "far".
task<std::pair<tcp_stream, tcp_stream>> distant_pair() {
  auto listener = co_await sim::on_host("far", listen_at, ":80");
  auto client = co_await tcp_stream::connect("far:80");
  auto server = co_await listener.accept();
  co_return std::pair(std::move(client), std::move(server));
}

/// What arrives of the numbers from 0 to 99, sent from "main" to "far".
task<std::vector<int>> hundred_datagrams() {
  auto receiver =
      co_await sim::on_host("far", []() -> task<udp_socket> { co_return udp_socket::bind(":53"); });
  auto sender = udp_socket::bind(":0");
  const address target = sim::address_of("far", 53);
  char number = 0;
  for (; number < 100; ++number) co_await sender.send_to(std::span(&number, 1), target);
  for (std::vector<int> arrived;; arrived.push_back(number)) {
    const auto next = co_await attempt(with_timeout(1min, receiver.recv(std::span(&number, 1))));
    if (!next) co_return arrived;
  }
}

}  // namespace

TEST_CASE("delays, short transfers and partitions that heal leave a stream's bytes intact") {
  sim_faults faults = sim_faults::harmless();
  faults.partitions = 0.05;
  const std::string text = numbered_text(3000);
  explore(30, {.faults = faults}, [&]() -> task<> {
    auto [client, server] = co_await distant_pair();
    const auto ends = co_await when_all(write_and_end(client, text), read_to_end(server),
                                        write_and_end(server, text), read_to_end(client));
    EXPECT(std::get<1>(ends) == text && std::get<3>(ends) == text);
  });
}

TEST_CASE("each fault of a stream happens when it is switched on, and not before") {
  simulate([]() -> task<> {
    auto [client, server] = co_await loopback_pair();
    char buffer[16];
    const auto exchange = [&, &from = client, &to = server]() -> task<std::pair<int, int>> {
      const std::size_t written = co_await from.write_some("12345678");
      const std::size_t read = co_await to.read(buffer);
      for (std::size_t rest = written - read; rest > 0;) rest -= co_await to.read(buffer);
      co_return std::pair<int, int>(written, read);
    };
    const auto start = clock::now();
    auto counts = co_await exchange();
    EXPECT(counts == std::pair(8, 8) && clock::now() == start);
    sim::set_faults({.short_reads = 1});
    counts = co_await exchange();
    EXPECT(counts.first == 8 && counts.second < 8);
    sim::set_faults({.short_writes = 1});
    counts = co_await exchange();
    EXPECT(counts.first < 8);
    sim::set_faults({.delay = 1s});
    co_await exchange();
    EXPECT(clock::now() > start && clock::now() <= start + 1s);

    sim::set_faults({.resets = 1});
    const auto written = co_await attempt(client.write_all("x"));
    const auto read = co_await attempt(server.read(buffer));
    EXPECT(error_in(written) == std::errc::connection_reset);
    EXPECT(error_in(read) == std::errc::connection_reset);
  });
}

TEST_CASE("refusals and EMFILE fail a connect, and EMFILE leaves a connection in the backlog") {
  simulate([]() -> task<> {
    auto listener = tcp_listener::bind(":80");
    auto client = co_await tcp_stream::connect("localhost:80");
    sim::set_faults({.refusals = 1});
    const auto refused = co_await attempt(tcp_stream::connect("localhost:80"));
    EXPECT(error_in(refused) == std::errc::connection_refused);
    sim::set_faults({.emfile = 1});
    const auto unopened = co_await attempt(tcp_stream::connect("localhost:80"));
    const auto unaccepted = co_await attempt(listener.accept());
    EXPECT(error_in(unopened) == std::errc::too_many_files_open);
    EXPECT(error_in(unaccepted) == std::errc::too_many_files_open);
    sim::set_faults({});
    const tcp_stream server = co_await listener.accept();
    EXPECT(server.peer_address() == client.local_address());
  });
}

TEST_CASE("datagrams are lost, reordered and repeated only when that is asked for") {
  const auto under = [](const sim_faults& faults) {
    return simulate({.seed = 1, .faults = faults}, hundred_datagrams);
  };
  const std::vector<int> all = under({});
  CHECK((all.size() == 100 && std::ranges::is_sorted(all)));
  CHECK(under({.delay = 1s}) == all);
  const std::vector<int> thinned = under({.lost_datagrams = 0.5});
  CHECK((thinned.size() > 25 && thinned.size() < 75 && std::ranges::is_sorted(thinned)));
  const std::vector<int> mixed = under({.reordered_datagrams = 0.5});
  CHECK((mixed != all && std::ranges::is_permutation(mixed, all)));
  CHECK(under({.repeated_datagrams = 1}).size() == 200);
  CHECK(under({.partitions = 1}).empty());
}

TEST_CASE("a stalled worker lets time pass while tasks are ready") {
  simulate({.faults = {.stalls = 1}}, []() -> task<> {
    const auto start = clock::now();
    co_await yield();
    EXPECT(clock::now() > start);
  });
}

TEST_CASE("hosts have their own ports and loopback, and tasks inherit them") {
  simulate([]() -> task<> {
    const auto name = []() -> task<std::string> { co_return sim::this_host(); };
    const std::string inherited = co_await sim::on_host("one", [&] { return spawn(name); });
    EXPECT(inherited == "one" && sim::this_host() == "main");

    auto open = co_await sim::on_host("one", listen_at, "0.0.0.0:80");
    auto closed = co_await sim::on_host("192.168.0.7", listen_at, "127.0.0.1:80");
    auto client = co_await tcp_stream::connect("one:80");
    const tcp_stream server = co_await open.accept();
    EXPECT(server.peer_address().with_port(0) == sim::address_of("main"));
    for (const char* where : {"192.168.0.7:80", "localhost:80"}) {
      const auto refused = co_await attempt(tcp_stream::connect(where));
      EXPECT(error_in(refused) == std::errc::connection_refused);
    }
    const auto unknown = co_await attempt(resolve("nobody:80"));
    EXPECT(error_in(unknown).category() == resolver_category());
    const auto unrouted = co_await attempt(tcp_stream::connect("10.9.9.9:80"));
    EXPECT(error_in(unrouted) == std::errc::network_unreachable);
    const auto foreign = co_await attempt(listen_at("one:81"));
    EXPECT(error_in(foreign) == std::errc::address_not_available);
  });
}

TEST_CASE("a partition holds a stream's bytes until it heals, or until TCP gives up") {
  simulate([]() -> task<> {
    auto [client, server] = co_await distant_pair();
    char buffer[16];
    sim::partition("far", "main");
    co_await client.write_all("held");
    const auto silence = co_await attempt(with_timeout(1min, server.read(buffer)));
    EXPECT(error_in(silence) == errc::deadline);
    sim::heal("main", "far");
    const std::size_t count = co_await server.read(buffer);
    EXPECT(std::string_view(buffer, count) == "held");

    sim::partition("main", "far");
    co_await client.write_all("lost");
    const auto dead = co_await attempt(client.read(buffer));
    EXPECT(error_in(dead) == std::errc::timed_out && error_in(dead) != errc::deadline);
    sim::heal();
    co_await server.write_all("anyone?");
    const auto answer = co_await attempt(server.read(buffer));
    EXPECT(error_in(answer) == std::errc::connection_reset);
  });
}

TEST_CASE("a connect across a partition succeeds once that heals, and others are unaffected") {
  simulate([]() -> task<> {
    auto listener = co_await sim::on_host("far", listen_at, ":80");
    sim::partition("main", "far");
    auto pending = spawn(tcp_stream::connect("far:80"));
    co_await sim::on_host("third", tcp_stream::connect("far:80"));
    co_await sleep(10s);
    EXPECT(!pending.done());
    sim::heal();
    co_await pending;
  });
}
