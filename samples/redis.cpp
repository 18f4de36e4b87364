// A server that speaks the Redis protocol. The server itself is in redis/server.hpp.

#include <weft/weft.hpp>

#include "redis/server.hpp"
#include "support/command_line.hpp"
#include "support/until_signal.hpp"

namespace {

constexpr const char* usage = R"(Usage: redis ADDRESS

Serves an in-memory database on ADDRESS, such as 127.0.0.1:6379, until SIGINT or SIGTERM.
)";

weft::task<> listen_on(std::string where) {
  auto listener = weft::tcp_listener::bind(where);
  co_await sample::until_signal(listener.local_address(), redis::serve(listener));
}

void start(sample::command_line& given) {
  const std::string where = given.operand("ADDRESS");
  given.finish();
  weft::run(listen_on, where);
}

}  // namespace

int main(int argc, char** argv) { return sample::run_main("redis", usage, {argc, argv}, start); }
