// Asio 1.22 does not recognise the coroutines of a recent Clang by itself, and needs <utility>.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#include <utility>

#include <asio.hpp>

using asio::use_awaitable;
using asio::ip::tcp;

asio::awaitable<void> echo(tcp::socket peer) {
  char buffer[4096];
  for (;;) {
    const std::size_t n = co_await peer.async_read_some(asio::buffer(buffer), use_awaitable);
    co_await asio::async_write(peer, asio::buffer(buffer, n), use_awaitable);
  }
}

asio::awaitable<void> serve(tcp::acceptor& listener) {
  for (;;) {
    tcp::socket peer = co_await listener.async_accept(use_awaitable);
    asio::co_spawn(listener.get_executor(), echo(std::move(peer)), asio::detached);
  }
}

int main() {
  asio::io_context context;
  tcp::acceptor listener(context, {asio::ip::address_v4::loopback(), 7000});
  asio::co_spawn(context, serve(listener), asio::detached);
  context.run();
}
