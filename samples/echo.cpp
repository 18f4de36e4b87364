// A TCP echo server. Usage: echo [HOST:PORT]

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <span>
#include <weft/weft.hpp>

namespace {

weft::task<> echo(weft::tcp_stream peer) {
  char buffer[16384];
  while (const std::size_t count = co_await peer.read(buffer))
    co_await peer.write_all(std::span(buffer, count));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::fputs("Usage: echo [HOST:PORT]\n", stderr);
    return 2;
  }
  try {
    auto listener = weft::tcp_listener::bind(argc == 2 ? argv[1] : "127.0.0.1:7000");
    fmt::print("listening on {}\n", listener.local_address());
    std::fflush(stdout);
    weft::run(weft::serve(listener, echo));
  } catch (const std::exception& error) {
    fmt::print(stderr, "echo: {}\n", error.what());
    return 1;
  }
}
