#include <weft/weft.hpp>

weft::task<> echo(weft::tcp_stream peer) {
  char buffer[4096];
  while (std::size_t n = co_await peer.read(buffer)) co_await peer.write_all(std::span(buffer, n));
}

int main() {
  auto listener = weft::tcp_listener::bind("127.0.0.1:7000");
  weft::run(weft::serve(listener, echo));
}
