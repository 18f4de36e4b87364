#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <random>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::address;
using weft::task;
using weft::tcp_listener;
using weft::tcp_stream;

namespace {

/// The kernel, but with names of its own. While it lives, the calling thread's sockets use it.
class mock_names final : public weft::detail::system_calls {
 public:
  mock_names() { weft::detail::virtual_calls = this; }
  ~mock_names() override { weft::detail::virtual_calls = nullptr; }

  int resolve(const char* host, std::vector<weft::detail::socket_name>& found) override {
    if (host == "slow.test"sv) {
      asked.set();
      answer.block();
    }
    if (host != "two.test"sv) return EAI_NONAME;
    found = {address("127.0.0.2:0").native(), address("127.0.0.1:0").native()};
    return 0;
  }

  void require_kernel(std::string_view feature) override {
    throw std::logic_error("not here: " + std::string(feature));
  }

  static inline flag asked;
  static inline flag answer;
};

bool has_ipv6_loopback() {
  try {
    return tcp_listener::bind("[::1]:0").is_open();
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

TEST_CASE("an address formats as it parses") {
  for (const char* text : {"127.0.0.1:80", "0.0.0.0:0", "[::1]:65535", "[fe80::1%7]:1"})
    CHECK(fmt::format("{}", address(text)) == text);
  CHECK(fmt::format("{:>{}}|", address("1.2.3.4:5"), 11) == "  1.2.3.4:5|");
  CHECK(address("[::ffff:1.2.3.4]:5") == address("1.2.3.4", 5));
  CHECK(address("::1", 80).is_loopback());
  std::mt19937_64 random(seed());
  for (int round = 0; round < 200; ++round) {
    const address made(fmt::format("{:x}::{:x}", random() % 65536, random() % 65536), round);
    CHECK(address(made.to_string()) == made);
    CHECK(address(made.native()) == made);
  }
}

TEST_CASE("a malformed address is refused by name") {
  for (const char* text : {"", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1",
                           "127.0.0.1:80x", "::1:80", "[::1]", "[127.0.0.1]:80", "a b:80"}) {
    CHECK(!address::try_parse(text));
    CHECK_THROWS_WITH(address(text), contains(text));
    CHECK_THROWS_WITH(tcp_listener::bind(text), contains("host:port"));
  }
  CHECK(weft::run(error_of(tcp_stream::connect("no port"))) == std::errc::invalid_argument);
  CHECK_THROWS_AS(address("127.0.0.1", 70000), std::invalid_argument);
}

TEST_CASE("a listener is reached at its own address and as localhost") {
  const std::string local = GENERATE("127.0.0.1:0", "localhost:0", ":0", "[::1]:0");
  if (local == "[::1]:0" && !has_ipv6_loopback()) return;
  weft::run([&]() -> task<> {
    auto listener = tcp_listener::bind(local);
    const std::string by_name = fmt::format("localhost:{}", listener.local_address().port());
    for (int round = 0; round < 2; ++round) {
      const auto to = round == 0 ? weft::endpoint(by_name) : listener.local_address();
      const tcp_stream client = co_await tcp_stream::connect(to);
      const tcp_stream peer = co_await listener.accept();
      EXPECT(peer.peer_address() == client.local_address() && peer.peer_address().is_loopback());
      for (const tcp_stream* end : {&client, &peer}) {
        EXPECT(end->get_option<bool>(IPPROTO_TCP, TCP_NODELAY));
        EXPECT(::fcntl(end->native_handle(), F_GETFD) == FD_CLOEXEC);
      }
    }
  });
}

TEST_CASE("errors name the operation and the address") {
  auto listener = tcp_listener::bind("127.0.0.1:0");
  const address where = listener.local_address();
  CHECK_THROWS_WITH(tcp_listener::bind(where), contains("bind " + where.to_string()));
  CHECK_THROWS(tcp_listener::bind(fmt::format("localhost:{}", where.port())));
  listener.close();
  CHECK_THROWS_WITH(weft::run(listener.accept()), contains("accept on " + where.to_string()));
  CHECK_THROWS_WITH(weft::run(tcp_stream::connect(where)),
                    contains("connect to " + where.to_string() + ": Connection refused"));
}

TEST_CASE("options reach the socket") {
  const auto first = tcp_listener::bind("127.0.0.1:0", {.reuse_port = true});
  CHECK_NOTHROW(tcp_listener::bind(first.local_address(), {.reuse_port = true}));
  auto ends = weft::run(tcp_ends());
  ends.near.set_keep_alive({.idle = 7s});
  ends.near.set_no_delay(false);
  CHECK(ends.near.get_option<bool>(SOL_SOCKET, SO_KEEPALIVE));
  CHECK(ends.near.get_option(IPPROTO_TCP, TCP_KEEPIDLE) == 7);
  CHECK(ends.near.get_option(IPPROTO_TCP, TCP_NODELAY) == 0);
  CHECK_THROWS_WITH(ends.near.set_option(SOL_SOCKET, -1, 1), contains("set an option of 127."));
}

TEST_CASE("a reset reaches the peer as an error, and hung_up consumes nothing") {
  weft::run([]() -> task<> {
    auto ends = co_await tcp_ends();
    co_await ends.far.write_all("bye");
    const auto early = co_await weft::select(ends.near.hung_up(), weft::sleep(1ms));
    EXPECT(early.index() == 1);
    co_await ends.far.reset();
    co_await ends.near.hung_up();
    const std::string last = co_await read_some(ends.near);
    const auto error = co_await error_of(read_some(ends.near));
    EXPECT(last == "bye" && error == std::errc::connection_reset);
  });
}

TEST_CASE("a released socket can be adopted, but only as what it is") {
  auto ends = weft::run(tcp_ends());
  const int fd = ends.near.release();
  CHECK_THROWS_WITH(tcp_listener::adopt(fd), contains("another kind"));
  CHECK_THROWS_WITH(weft::unix_stream::adopt(fd), contains("another kind"));
  CHECK_THROWS_WITH(weft::udp_socket::adopt(fd), contains("another kind"));
  tcp_stream again = tcp_stream::adopt(fd);
  ends.near = {};
  CHECK(again.peer_address() == ends.far.local_address());
  weft::run(again.write_all("still here"));
  CHECK(weft::run(read_some(ends.far)) == "still here");
  CHECK(tcp_listener::adopt(tcp_listener::bind("127.0.0.1:0").release()).is_open());
}

TEST_CASE("connect tries each address of a name, and a look-up can time out") {
  std::optional<mock_names> names;
  weft::run(undisturbed(1), [&]() -> task<> {
    names.emplace();
    auto listener = tcp_listener::bind("127.0.0.1:0");
    const tcp_stream client =
        co_await tcp_stream::connect("two.test", listener.local_address().port());
    EXPECT(client.peer_address() == listener.local_address());
    const auto found = co_await weft::resolve("two.test", 80);
    EXPECT(found.size() == 2 && found[1] == address("127.0.0.1:80"));

    const auto unknown = co_await error_of(tcp_stream::connect("none.test:80"));
    EXPECT(unknown == std::error_code(EAI_NONAME, weft::resolver_category()));
    auto slow = weft::spawn(weft::resolve("slow.test:80"));
    co_await mock_names::asked.wait();
    const auto late = co_await error_of(weft::with_timeout(1ms, std::move(slow)));
    EXPECT(late == weft::errc::deadline);
    mock_names::answer.set();
  });
}

TEST_CASE("getaddrinfo answers for what is not a plain number") {
  CHECK(weft::run(weft::resolve("127.1", 80)) == std::vector{address("127.0.0.1:80")});
}

TEST_CASE("an override of the system calls can refuse a feature by name") {
  const mock_names names;
  CHECK_THROWS_WITH(weft::descriptor(STDIN_FILENO), "not here: adopting a descriptor");
}

TEST_CASE("datagrams keep their bounds and their sender") {
  weft::run([]() -> task<> {
    auto server = weft::udp_socket::bind("127.0.0.1:0");
    auto client = weft::udp_socket::bind("127.0.0.1:0");
    char buffer[4];
    auto first = weft::spawn(server.recv_from(buffer));
    co_await until_pending(1);
    co_await client.send_to("ping", server.local_address());
    const weft::datagram got = co_await first;
    EXPECT(std::string_view(buffer, got.size) == "ping" && got.from == client.local_address());

    client.connect(server.local_address());
    co_await client.send("too long");
    co_await client.send("");
    const auto cut = co_await error_of(server.recv(buffer));
    const auto won = co_await weft::select(server.recv(buffer), weft::sleep(1h));
    const auto huge = co_await error_of(client.send(std::string(70'000, 'x')));
    EXPECT(cut == std::errc::message_size && std::get<0>(won) == 0 && huge == cut);
  });
}

TEST_CASE("a Unix connect waits for room in the backlog, and can time out there") {
  const std::string path = GENERATE("@", "/tmp/") + fmt::format("weft-test-{}", ::getpid());
  const at_scope_exit remove([&] { ::unlink(path.c_str()); });
  weft::run([&]() -> task<> {
    auto listener = weft::unix_listener::bind(path, {.backlog = 0});
    auto first = co_await weft::unix_stream::connect(path);
    EXPECT(first.peer_address() == path && first.local_address().empty());
    const auto late = co_await error_of(weft::with_timeout(2ms, weft::unix_stream::connect(path)));
    EXPECT(late == weft::errc::deadline);
    auto second = weft::spawn(weft::unix_stream::connect(path));
    co_await weft::sleep(1ms);
    auto peer = co_await listener.accept();
    co_await second;
    co_await first.write_all("hello");
    const std::string got = co_await read_some(peer);
    EXPECT(got == "hello");
  });
  CHECK_THROWS_WITH(weft::unix_listener::bind(std::string(200, 'x')), contains("too long"));
}
