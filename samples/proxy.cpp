// A TCP proxy that can terminate TLS. `relay` does the work: it passes a half-close on, holds a
// fast sender back for a slow receiver, and ends a connection in which nothing moves.

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>
#include <weft/tls.hpp>

#include "support/command_line.hpp"
#include "support/until_signal.hpp"

namespace {

using namespace std::chrono_literals;

constexpr const char* usage = R"(Usage: proxy ADDRESS UPSTREAM [OPTION]...

Relays each connection to ADDRESS to UPSTREAM, both HOST:PORT, until SIGINT or SIGTERM.

  --cert FILE --key FILE  speak TLS to the clients, with this chain and key in PEM form
  --idle MS               how long a connection may be silent both ways (60000)
  --timeout MS            how long a handshake, a connect and stopping may each take (5000)
)";

struct settings {
  weft::endpoint upstream;
  std::optional<weft::tls_context> tls;
  std::chrono::milliseconds idle;
  std::chrono::milliseconds timeout;
};

template <weft::duplex_stream Client>
weft::task<> forward(Client& client, const settings& chosen) {
  auto server =
      co_await weft::with_timeout(chosen.timeout, weft::tcp_stream::connect(chosen.upstream));
  const weft::relay_options limits{.idle = chosen.idle};
  co_await weft::relay(client, server, limits);
}

weft::task<> handle(weft::tcp_stream client, const settings& chosen) try {
  if (chosen.tls) {
    auto secure =
        co_await weft::with_timeout(chosen.timeout, weft::tls_accept(client, *chosen.tls));
    co_await forward(secure, chosen);
  } else {
    co_await forward(client, chosen);
  }
} catch (const std::system_error& error) {
  // Many peers leave by a reset, or without ending their TLS.
  const std::error_code code = error.code();
  if (code != std::errc::connection_reset && code != std::errc::broken_pipe &&
      code != weft::errc::unexpected_end)
    fmt::print(stderr, "proxy: client {}: {}\n", client.peer_address(), error.what());
}

weft::task<> serve_clients(weft::tcp_listener& listener, const settings& chosen) {
  const auto handler = [&](weft::tcp_stream client) { return handle(std::move(client), chosen); };
  co_await weft::serve(listener, handler, {.grace = chosen.timeout});
}

weft::task<> listen_on(std::string where, settings chosen) {
  co_await weft::resolve(chosen.upstream);  // So that a mistake shows before the first client.
  auto listener = weft::tcp_listener::bind(where);
  co_await sample::until_signal(listener.local_address(), serve_clients(listener, chosen));
}

void start(sample::command_line& given) {
  const auto certificate = given.option("--cert");
  const auto key = given.option("--key");
  if (certificate.has_value() != key.has_value())
    throw sample::usage_error("--cert and --key go together");
  const auto idle = given.milliseconds("--idle", 60s);
  const auto timeout = given.milliseconds("--timeout", 5s);
  const std::string where = given.operand("ADDRESS");
  settings chosen{given.operand("UPSTREAM"), std::nullopt, idle, timeout};
  given.finish();
  if (certificate) chosen.tls = weft::tls_context::server(*certificate, *key);
  weft::run(listen_on, where, chosen);
}

}  // namespace

int main(int argc, char** argv) { return sample::run_main("proxy", usage, {argc, argv}, start); }
