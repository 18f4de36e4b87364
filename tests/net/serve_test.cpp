#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::task;
using weft::tcp_listener;
using weft::tcp_stream;

namespace {

task<bool> is_echoed(tcp_stream& client) {
  co_await client.write_all("ping");
  const std::string answer = co_await read_some(client);
  co_return answer == "ping";
}

task<tcp_stream> served_client(const tcp_listener& listener) {
  tcp_stream client = co_await tcp_stream::connect(listener.local_address());
  const bool echoed = co_await is_echoed(client);
  EXPECT(echoed);
  co_return client;
}

}  // namespace

TEST_CASE("serve reports a failing handler and carries on") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    std::vector<std::string> reports;
    std::atomic<int> calls = 0;
    const auto handler = [&](tcp_stream& peer) -> task<> {
      if (calls++ == 0) throw std::runtime_error("first");
      co_await weft::copy(peer, peer);
    };
    const auto note = [&](const std::exception& error) { reports.emplace_back(error.what()); };
    auto server = weft::spawn(weft::serve(listener, handler, {.on_error = note}));
    tcp_stream unlucky = co_await tcp_stream::connect(listener.local_address());
    co_await unlucky.hung_up();
    co_await served_client(listener);
    co_await listener.close();
    co_await server;
    EXPECT(reports == std::vector{"first"s});
  });
}

TEST_CASE("serve holds clients back at its cap") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    auto server = weft::spawn(weft::serve(listener, echo, {.max_connections = 1}));
    tcp_stream first = co_await served_client(listener);
    auto second = weft::spawn(served_client(listener));
    co_await weft::sleep(5ms);
    EXPECT(!second.done());
    co_await first.close();
    co_await second;
    co_await listener.close();
    co_await server;
  });
}

TEST_CASE("a cancelled serve closes its listener, and lets handlers drain") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    const auto handler = [&](tcp_stream peer) -> task<> {
      co_await peer.write_all("hello");
      co_await weft::select(weft::draining().wait(), peer.hung_up());
      EXPECT(!listener.is_open());
      co_await weft::sleep(1ms);
      co_await peer.write_all("bye");
    };
    auto server = weft::spawn(weft::serve(listener, handler, {.grace = 1h}));
    tcp_stream client = co_await tcp_stream::connect(listener.local_address());
    co_await read_some(client);
    server.cancel();
    const std::string last = co_await read_to_end(client);
    const auto error = co_await error_of(std::move(server));
    EXPECT(last == "bye" && error == std::errc::operation_canceled);
    EXPECT(!weft::draining().is_set());
  });
}

TEST_CASE("serve cancels the handlers that outlast its grace") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    auto server = weft::spawn(weft::serve(listener, echo, {.grace = 1ms}));
    tcp_stream client = co_await served_client(listener);
    server.cancel();
    co_await server.finished();
    co_await client.hung_up();

    listener = tcp_listener::bind("127.0.0.1:0");
    client = co_await tcp_stream::connect(listener.local_address());
    const auto error =
        co_await error_of(weft::with_timeout(5ms, weft::serve(listener, echo, {.grace = 1ms})));
    EXPECT(error == weft::errc::deadline && !listener.is_open());
    co_await client.hung_up();
  });
}

TEST_CASE("serve ends when its listener is destroyed, and keeps a temporary one") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    auto server = weft::spawn(weft::serve(listener, echo));
    listener = tcp_listener::bind("127.0.0.1:0");
    co_await server;
    const weft::address where = listener.local_address();
    server = weft::spawn(weft::serve(std::move(listener), echo));
    tcp_stream client = co_await tcp_stream::connect(where);
    const bool echoed = co_await is_echoed(client);
    EXPECT(echoed);
  });
}

TEST_CASE("serve ends when its listener is closed or released while it is at its cap") {
  const bool released = GENERATE(false, true);
  weft::run(undisturbed(1), [&]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    const auto handler = [](tcp_stream peer) -> task<> {
      co_await peer.write_all("hello");
      co_await weft::draining().wait();
    };
    auto server = weft::spawn(weft::serve(listener, handler, {.max_connections = 1, .grace = 1h}));
    tcp_stream client = co_await tcp_stream::connect(listener.local_address());
    co_await read_some(client);
    released ? static_cast<void>(::close(listener.release())) : static_cast<void>(listener.close());
    co_await server;
  });
}

TEST_CASE("serve rides out a lack of descriptors without spinning") {
  const child_result child = run_in_child([] {
    weft::options chosen = undisturbed(2);
    chosen.stall_threshold = 0s;
    weft::run(chosen, []() -> task<> {
      auto listener = tcp_listener::bind("127.0.0.1:0");
      auto server = weft::spawn(weft::serve(listener, echo));
      tcp_stream early = co_await served_client(listener);

      // The clients' numbers are all above the limit that follows, so only the server lacks any.
      const auto limit = static_cast<rlim_t>(early.native_handle()) + 16;
      std::vector<int> clients;
      for (int client = 0; client < 40; ++client) {
        const weft::detail::unique_fd low(::socket(AF_INET, SOCK_STREAM, 0));
        clients.push_back(::fcntl(low.get(), F_DUPFD, limit));
      }
      const rlimit few{limit, limit};
      EXPECT(::setrlimit(RLIMIT_NOFILE, &few) == 0);
      const auto name = listener.local_address().native();
      for (const int client : clients) EXPECT(::connect(client, name.get(), name.size) == 0);

      while (::lseek(STDERR_FILENO, 0, SEEK_CUR) == 0) co_await weft::sleep(1ms);  // Its complaint.
      const auto start = weft::clock::now();
      const std::clock_t used_before = std::clock();
      co_await weft::sleep(300ms);
      const auto used = 1us * (std::clock() - used_before) * 1'000'000 / CLOCKS_PER_SEC;
      EXPECT(used < (weft::clock::now() - start) * 0.45);
      const bool before = co_await is_echoed(early);
      tcp_stream last = tcp_stream::adopt(clients.back());
      clients.pop_back();
      for (const int client : clients) ::close(client);
      const bool after = co_await is_echoed(last);
      EXPECT(before && after);
    });
  });
  INFO(child.errors);
  CHECK(child.succeeded());
  CHECK_THAT(child.errors, contains("accept on 127.0.0.1") && contains("Too many open files"));
}

TEST_CASE("a flooded server slows its senders, and still answers a quiet peer") {
  weft::run([]() -> task<> {
    auto listener = tcp_listener::bind("127.0.0.1:0");
    const auto slowly = [](tcp_stream peer) -> task<> {
      for (;;) {
        const std::string got = co_await read_some(peer);
        if (got == "ping") co_await peer.write_all(got);
        co_await weft::sleep(1ms);
      }
    };
    auto server = weft::spawn(weft::serve(listener, slowly, {.grace = 0s}));
    const std::vector<char> flood(32'000'000);
    std::vector<tcp_stream> senders(3);
    for (tcp_stream& each : senders) each = co_await tcp_stream::connect(listener.local_address());
    const auto send = [&](tcp_stream& sender) -> task<> {
      const auto error = co_await error_of(weft::with_timeout(50ms, sender.write_all(flood)));
      EXPECT(error == weft::errc::deadline);
    };
    const auto results = co_await weft::when_all(served_client(listener), send(senders[0]),
                                                 send(senders[1]), send(senders[2]));
    server.cancel();
    co_await server.finished();
  });
}
