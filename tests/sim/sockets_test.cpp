// Each script runs on the kernel and in the simulator, and both must see the same.

#include <fmt/format.h>
#include <unistd.h>

#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;
using namespace weft_test;

namespace {

class transcript {
 public:
  template <class Operation>
  task<> operator()(Operation operation) {
    auto outcome = co_await attempt(std::move(operation));
    if (!outcome) {
      text += outcome.error().message();
    } else if constexpr (std::is_integral_v<typename decltype(outcome)::value_type>) {
      text += std::to_string(*outcome);
    }
    text += "; ";
  }

  template <class Action>
  void call(Action action) try {
    action();
    text += "ok; ";
  } catch (const std::system_error& error) {
    text += error.code().message() + "; ";
  }

  std::string text;
};

template <class Script>
void compare(Script script) {
  transcript real;
  run({.workers = 1}, script, std::ref(real));
  explore(5, [&] {
    transcript simulated;
    simulate(script, std::ref(simulated));
    CHECK(simulated.text == real.text);
  });
}

enum class parting : std::uint8_t { half_close, close, close_unread, reset };

template <class Stream>
task<> part(transcript& log, Stream& stayer, Stream& leaver, parting how) {
  char buffer[16];
  if (how == parting::close_unread) {
    co_await stayer.write_all("ab");
    co_await leaver.read(std::span(buffer, 1));
  }
  co_await leaver.write_all("last");
  co_await log(stayer.read(std::span(buffer, 1)));
  if (how == parting::half_close) {
    co_await log(leaver.shutdown_write());
    co_await log(leaver.write_all("late"));
  } else if (how == parting::reset) {
    co_await leaver.reset();
  } else {
    co_await leaver.close();
  }
  co_await stayer.hung_up();
  for (int reads = 0; reads < 3; ++reads) co_await log(stayer.read(buffer));
  co_await log(stayer.write_some("x"));
  if (how == parting::half_close) co_await log(leaver.read(buffer));
  // The reset that answers that write has no event of its own.
  for (bool open = how != parting::half_close; open;) {
    const auto written = co_await attempt(stayer.write_some("x"));
    open = written.has_value();
    log.text += open ? "" : written.error().message();
    co_await sleep(1ms);
  }
  co_await log(stayer.shutdown_write());
}

}  // namespace

TEST_CASE("streams end, half-close and reset as the kernel's do") {
  const parting how =
      GENERATE(parting::half_close, parting::close, parting::close_unread, parting::reset);
  compare([how](transcript& log) -> task<> {
    auto tcp = co_await loopback_pair();
    co_await part(log, tcp.first, tcp.second, how);
    log.text += "\nunix: ";
    auto local = unix_stream::pair();
    co_await part(log, local.first, local.second, how);
  });
}

TEST_CASE("ports are taken, shared, refused and named as the kernel's are") {
  compare([](transcript& log) -> task<> {
    auto first = tcp_listener::bind("127.0.0.1:0");
    const address where = first.local_address();
    log.call([&] { tcp_listener::bind(where); });
    log.call([&] { tcp_listener::bind(address("0.0.0.0", where.port())); });
    auto sharer = tcp_listener::bind("127.0.0.1:0", {.reuse_port = true});
    log.call([&] { tcp_listener::bind(sharer.local_address(), {.reuse_port = true}); });

    auto client = co_await tcp_stream::connect(where);
    auto server = co_await first.accept();
    EXPECT(client.local_address() == server.peer_address());
    EXPECT(client.peer_address() == server.local_address());
    EXPECT(client.local_address().port() != where.port());

    auto unaccepted = co_await tcp_stream::connect(where);
    co_await first.close();
    char buffer[4];
    co_await log(unaccepted.read(buffer));
    co_await log(tcp_stream::connect(where));
    log.call([&] { tcp_listener::bind(where); });
  });
}

TEST_CASE("Unix sockets are found and refused as the kernel's are") {
  compare([](transcript& log) -> task<> {
    const std::string name = fmt::format("@weft-sim-{}", ::getpid());
    co_await log(unix_stream::connect(name));
    co_await log(unix_stream::connect("/nonexistent/weft"));
    auto listener = unix_listener::bind(name, {.backlog = 1});
    log.call([&] { unix_listener::bind(name); });
    auto first = co_await unix_stream::connect(name);
    auto second = co_await unix_stream::connect(name);
    co_await log(with_timeout(2ms, unix_stream::connect(name)));
    auto accepted = co_await listener.accept();
    log.text += fmt::format("{} {} {} {};", first.local_address(), first.peer_address(),
                            accepted.local_address(), accepted.peer_address());
    co_await log(unix_stream::connect(name));
    co_await listener.close();
    co_await log(unix_stream::connect(name));
  });
}

TEST_CASE("datagrams keep their bounds and report errors as the kernel's do") {
  compare([](transcript& log) -> task<> {
    auto one = udp_socket::bind("127.0.0.1:0");
    auto other = udp_socket::bind("127.0.0.1:0");
    const address where = other.local_address();
    log.call([&] { udp_socket::bind(where); });
    const std::string huge(65508, 'x');
    co_await log(one.send("nowhere"));
    co_await log(one.send_to(huge, where));
    co_await log(one.send_to("", where));
    co_await log(one.send_to("too long", where));
    co_await log(one.send_to("fits", where));
    char buffer[4];
    co_await log(other.recv(buffer));
    co_await log(other.recv(buffer));
    const datagram last = co_await other.recv_from(buffer);
    EXPECT(last.size == 4 && last.from == one.local_address());
    co_await other.close();
    one.connect(where);
    co_await log(one.send("gone"));
    co_await log(one.recv(buffer));
  });
}

TEST_CASE("a writer waits for its reader once the buffers are full") {
  simulate([]() -> task<> {
    auto [client, server] = co_await loopback_pair();
    client.set_option(SOL_SOCKET, SO_SNDBUF, 2048);
    server.set_option(SOL_SOCKET, SO_RCVBUF, 2048);
    const std::string text = numbered_text(100'000);
    const auto stalled = co_await attempt(with_timeout(1h, client.write_all(text)));
    EXPECT(error_in(stalled) == errc::deadline);
    const std::size_t sent = client.resume_writes();
    EXPECT(sent == 8192);
    const auto ends =
        co_await when_all(write_and_end(client, text.substr(sent)), read_to_end(server));
    EXPECT(std::get<1>(ends) == text);
  });
}

TEST_CASE("a full backlog makes a connect wait, and in the end time out") {
  simulate([]() -> task<> {
    auto listener = tcp_listener::bind(":80", {.backlog = 0});
    auto first = co_await tcp_stream::connect("localhost:80");
    const auto start = clock::now();
    const auto second = co_await attempt(tcp_stream::connect("127.0.0.1:80"));
    EXPECT(error_in(second) == std::errc::timed_out);
    EXPECT(clock::now() - start == 127s);
    auto third = spawn(tcp_stream::connect("[::1]:80"));
    co_await sleep(2s);
    EXPECT(!third.done());
    co_await listener.accept();
    co_await third;
  });
}
