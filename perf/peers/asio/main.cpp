// Asio's coroutines on one thread. The header before Asio's supplies <utility>, which it needs.
#include "support/server.hpp"

// Asio 1.22 does not recognise the coroutines of a recent Clang by itself.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1

#include <asio.hpp>
#include <asio/ssl.hpp>

namespace {

using namespace perf;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using asio::ip::udp;

template <class Stream>
awaitable<void> echo_stream(Stream peer, std::size_t bytes) {
  std::vector<char> buffer(bytes);
  for (;;) {
    const std::size_t got = co_await peer.async_read_some(asio::buffer(buffer), use_awaitable);
    co_await asio::async_write(peer, asio::buffer(buffer, got), use_awaitable);
  }
}

awaitable<void> echo_tls(tcp::socket peer, asio::ssl::context* context, std::size_t bytes) {
  asio::ssl::stream<tcp::socket> secure(std::move(peer), *context);
  co_await secure.async_handshake(asio::ssl::stream_base::server, use_awaitable);
  co_await echo_stream(std::move(secure), bytes);
}

awaitable<void> greet(tcp::socket peer) {
  co_await asio::async_write(peer, asio::buffer("w", 1), use_awaitable);
}

template <class Handler>
awaitable<void> accept_all(Handler handler) {
  const auto executor = co_await asio::this_coro::executor;
  tcp::acceptor listener(executor, {asio::ip::address_v4::loopback(), 0});
  announce(listener.local_endpoint().port());
  for (;;) {
    tcp::socket peer = co_await listener.async_accept(use_awaitable);
    peer.set_option(tcp::no_delay(true));
    asio::co_spawn(executor, handler(std::move(peer)), asio::detached);
  }
}

awaitable<void> echo_datagrams() {
  const auto executor = co_await asio::this_coro::executor;
  udp::socket socket(executor, {asio::ip::address_v4::loopback(), 0});
  announce(socket.local_endpoint().port());
  std::array<char, small_message> buffer{};
  for (udp::endpoint sender;;) {
    const std::size_t got =
        co_await socket.async_receive_from(asio::buffer(buffer), sender, use_awaitable);
    co_await socket.async_send_to(asio::buffer(buffer, got), sender, use_awaitable);
  }
}

void run(awaitable<void> server) {
  asio::io_context context(1);
  asio::co_spawn(context, std::move(server), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  context.run();
}

void echo(const arguments& given) {
  const std::size_t bytes = given.number("bytes");
  run(accept_all([bytes](tcp::socket peer) { return echo_stream(std::move(peer), bytes); }));
}

void tls(const arguments& given) {
  const std::size_t bytes = given.number("bytes");
  asio::ssl::context context(asio::ssl::context::tls_server);
  context.use_certificate_chain_file(given.text("certificate"));
  context.use_private_key_file(given.text("key"), asio::ssl::context::pem);
  run(accept_all([&](tcp::socket peer) { return echo_tls(std::move(peer), &context, bytes); }));
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"echo", echo},
                   {"tls", tls},
                   {"accept", [](const arguments&) { run(accept_all(greet)); }},
                   {"udp", [](const arguments&) { run(echo_datagrams()); }}});
}
