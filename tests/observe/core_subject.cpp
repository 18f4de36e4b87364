// Parks tasks in several ways, prints its own dump and stops in the debugger: see tools_test.py.

#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>
#include <weft/weft.hpp>

using namespace std::chrono_literals;
using weft::task;

namespace {

task<> receive(weft::channel<int> line) { co_await line.recv(); }

task<> handle(weft::channel<int> line) { co_await receive(line); }

task<> handle_in_time(weft::channel<int> line) {
  static_cast<void>(co_await weft::attempt(weft::with_timeout(1h, handle, line)));
}

task<> lock_twice(weft::mutex& lock) {
  auto first = co_await lock.lock();
  auto second = co_await lock.lock();
}

}  // namespace

int main() {
  weft::channel<int> line(0);
  weft::mutex lock;
  weft::executor ex({.workers = 2, .stall_threshold = 0s});  // A report would name more lines.
  const auto server = ex.spawn({.name = "server"}, [&]() -> task<> {
    co_await weft::with_scope([&](weft::scope& clients) -> task<> {
      for (int count = 0; count < 50; ++count)
        clients.spawn({.name = "client"}, handle_in_time, line);
      co_await weft::sleep(1h);
    });
  });
  const auto locker =
      ex.spawn({.name = "locker", .group = ex.make_group("batch", 2)}, lock_twice(lock));
  while (ex.dump().find("0 running, 0 ready, 103 waiting") == std::string::npos)
    std::this_thread::sleep_for(1ms);
  std::fputs(ex.dump().c_str(), stdout);
  std::fflush(stdout);
  std::raise(SIGTRAP);
}
