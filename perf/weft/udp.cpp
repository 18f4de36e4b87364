// A datagram echo server for the load client.
#include "harness.hpp"
#include "support/server.hpp"

#include <span>

namespace {

using namespace perf;

weft::task<> echo(const arguments&) {
  auto socket = weft::udp_socket::bind("127.0.0.1:0");
  announce(socket.local_address().port());
  std::array<char, small_message> buffer{};
  for (;;) {
    const auto [got, sender] = co_await socket.recv_from(buffer);
    co_await socket.send_to(std::span(buffer.data(), got), sender);
  }
}

}  // namespace

int main(int count, char** words) { return dispatch(count, words, {{"udp", on_executor(echo)}}); }
