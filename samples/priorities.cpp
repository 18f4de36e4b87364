// Keeps requests quick on workers that batch work saturates. It times echo requests three times:
// alone, in one group with the batch work, and in a heavier group of their own.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <span>
#include <stdexcept>
#include <vector>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;
using microseconds = std::chrono::duration<double, std::micro>;

constexpr unsigned workers = 2;
constexpr unsigned batch_tasks = 8 * workers;
constexpr auto length_of_round = 1s;

/// Computes until it is cancelled. `checkpoint` yields only when the time slice is spent.
weft::task<> crunch(std::atomic<std::uint64_t>& checksum) {
  for (std::uint64_t state = 1;;) {
    for (int step = 0; step < 1000; ++step) state = (state ^ (state >> 29)) * 6364136223846793005U;
    if (state % 1024 == 1) checksum += state;  // Keeps the compiler from dropping the work.
    co_await weft::checkpoint();
  }
}

weft::task<> echo(weft::tcp_stream peer) {
  std::array<char, 64> buffer;
  while (const std::size_t count = co_await peer.read(buffer))
    co_await peer.write_all(std::span(buffer.data(), count));
}

weft::task<std::vector<microseconds>> ask(weft::address server) {
  auto peer = co_await weft::tcp_stream::connect(server);
  weft::buffered_reader replies(peer);
  std::vector<microseconds> times;
  const auto end = weft::clock::now() + length_of_round;
  do {
    // From when the request is due, so that the client's own wait for a worker counts too.
    const auto start = weft::clock::now() + 1ms;
    co_await weft::sleep_until(start);
    co_await peer.write_all("ping\n");
    const auto reply = co_await replies.read_line();
    if (reply != "ping") throw std::runtime_error("the echo is wrong");
    times.emplace_back(weft::clock::now() - start);
  } while (weft::clock::now() < end);
  co_return times;
}

/// The server's tasks and the client inherit this task's group.
weft::task<std::vector<microseconds>> time_requests() {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  const weft::address server = listener.local_address();
  const auto serve = [&]() -> weft::task<> { co_await weft::serve(listener, echo); };
  auto ended = co_await weft::race(ask(server), serve());
  co_return std::get<0>(std::move(ended));
}

void measure(weft::executor& ex, const char* label, weft::group group) {
  std::vector<microseconds> times = ex.spawn({.group = group}, time_requests).get();
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t rank) {
    return times[times.size() * rank / 100].count();
  };
  fmt::print("{:<22} p50 {:6.0f} us   p99 {:6.0f} us   {:4} requests\n", label, percentile(50),
             percentile(99), times.size());
}

}  // namespace

int main() try {
  std::atomic<std::uint64_t> checksum{0};
  weft::executor ex({.workers = workers});  // Its destructor cancels the batch work.
  const weft::group batch = ex.make_group("batch", 1);
  const weft::group requests = ex.make_group("requests", 100);

  measure(ex, "no batch work", requests);
  for (unsigned index = 0; index < batch_tasks; ++index)
    ex.spawn({.group = batch}, crunch, std::ref(checksum)).detach();
  measure(ex, "in the batch group", batch);
  measure(ex, "in a heavier group", requests);
} catch (const std::exception& error) {
  std::fprintf(stderr, "priorities: %s\n", error.what());
  return 1;
}
