// A TLS echo server for the load client.
#include "serving.hpp"

#include <weft/tls.hpp>

namespace {

using namespace perf;

weft::task<> echo(const arguments& given) {
  const std::size_t bytes = given.number("bytes");
  auto context = weft::tls_context::server(given.text("certificate"), given.text("key"));
  auto server = accept_all(listen_on_loopback(), [&](weft::tcp_stream peer) -> weft::task<> {
    auto secure = co_await weft::tls_stream<weft::tcp_stream>::accept(weft::move(peer), context);
    co_await echo_stream(std::move(secure), bytes);
  });
  co_await std::move(server);
}

}  // namespace

int main(int count, char** words) { return dispatch(count, words, {{"tls", on_executor(echo)}}); }
