// An HTTP/1.1 server with keep-alive and deadlines. What it answers is in http/routes.hpp.

#include <string>
#include <weft/weft.hpp>

#include "http/connection.hpp"
#include "http/log.hpp"
#include "support/command_line.hpp"
#include "support/until_signal.hpp"

namespace {

constexpr const char* usage = R"(Usage: http ADDRESS [OPTION]...

Serves HTTP/1.1 on ADDRESS, such as 127.0.0.1:8080, until SIGINT or SIGTERM.

  --idle MS     how long a connection may wait for a request (60000)
  --timeout MS  how long receiving, handling and answering one may each take (10000)
  --log         log each request to standard error
)";

weft::task<> serve_clients(weft::tcp_listener& listener, http::deadlines allowed,
                           http::logger& log) {
  const auto converse = [&](weft::tcp_stream peer) -> weft::task<> {
    http::connection client(peer, allowed, log);
    const weft::result<> ended = co_await weft::attempt(client.run());
    if (!ended) log.note("{} {}", peer.peer_address(), ended.error().message());
  };
  co_await weft::serve(listener, converse, {.grace = allowed.step});
}

weft::task<> listen_on(std::string where, http::deadlines allowed, bool logs) {
  auto listener = weft::tcp_listener::bind(where);
  http::logger log(logs);
  const auto serve_and_close_log = [&]() -> weft::task<> {
    co_await sample::until_signal(listener.local_address(), serve_clients(listener, allowed, log));
    log.close();
  };
  co_await weft::when_all(serve_and_close_log(), log.write_out());
}

void start(sample::command_line& given) {
  http::deadlines allowed;
  allowed.idle = given.milliseconds("--idle", allowed.idle);
  allowed.step = given.milliseconds("--timeout", allowed.step);
  const bool logs = given.flag("--log");
  const std::string where = given.operand("ADDRESS");
  given.finish();
  weft::run(listen_on, where, allowed, logs);
}

}  // namespace

int main(int argc, char** argv) { return sample::run_main("http", usage, {argc, argv}, start); }
