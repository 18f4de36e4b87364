// A short tour that ends by itself: yields, then an echo server with its clients on loopback, a
// channel pipeline and a timer all at once, then work for the workers to steal.

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <span>
#include <vector>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

namespace {

constexpr int clients = 32;
constexpr int reports = 4;

struct totals {
  std::atomic<std::uint64_t> requests{0};
  std::atomic<std::uint64_t> items{0};
};

double seconds_since(weft::clock::time_point start) {
  return std::chrono::duration<double>(weft::clock::now() - start).count();
}

weft::task<> yield_often(int times) {
  for (int turn = 0; turn < times; ++turn) co_await weft::yield();
}

weft::task<> time_yields() {
  constexpr int times = 5'000'000;
  const auto start = weft::clock::now();
  co_await weft::when_all(yield_often(times), yield_often(times));
  fmt::print("yield: {:.1f} ns from one task to the next\n",
             seconds_since(start) * 1e9 / (2 * times));
}

weft::task<> echo(weft::tcp_stream peer) {
  char buffer[256];
  while (const std::size_t count = co_await peer.read(buffer))
    co_await peer.write_all(std::span(buffer, count));
}

weft::task<> ask(weft::address server, const weft::event& stop, totals& done) {
  auto stream = co_await weft::tcp_stream::connect(server);
  weft::buffered_reader answers(stream);
  while (!stop.is_set()) {
    co_await stream.write_all("ping\n");
    co_await answers.read_line();
    done.requests.fetch_add(1, std::memory_order_relaxed);
  }
}

weft::task<> produce(weft::sender<std::uint64_t> output, const weft::event& stop) {
  while (!stop.is_set())
    for (std::uint64_t number = 0; number < 1000; ++number) co_await output.send(number);
}

weft::task<> square(weft::receiver<std::uint64_t> input, weft::sender<std::uint64_t> output) {
  while (const auto number = co_await input.recv()) co_await output.send(*number * *number);
}

weft::task<> count(weft::receiver<std::uint64_t> input, totals& done) {
  std::uint64_t items = 0;
  while (const auto item = co_await input.recv())
    done.items.store(++items, std::memory_order_relaxed);
}

weft::task<> report(weft::event& stop, const totals& done) {
  const auto start = weft::clock::now();
  weft::interval every(500ms);
  for (int line = 0; line < reports; ++line) {
    co_await every.tick();
    const double elapsed = seconds_since(start);
    fmt::print("{:.3f} s: {:.0f} echo requests/s from {} clients, {:.1f} M pipeline items/s\n",
               elapsed, static_cast<double>(done.requests) / elapsed, clients,
               static_cast<double>(done.items) / elapsed / 1e6);
    std::fflush(stdout);
  }
  stop.set();
}

weft::task<> mix_work() {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  weft::channel<std::uint64_t> numbers(64);
  weft::channel<std::uint64_t> squares(64);
  weft::event stop;
  totals done;
  const auto load = [&]() -> weft::task<> {
    std::vector<weft::task<>> askers(clients);
    for (auto& each : askers) each = ask(listener.local_address(), stop, done);
    co_await weft::when_all(askers);
    co_await listener.close();
  };
  co_await weft::when_all(weft::serve(listener, echo), load, produce(numbers.sender(), stop),
                          square(numbers.receiver(), squares.sender()),
                          count(squares.receiver(), done), report(stop, done));
}

weft::task<> compute() {
  for (const auto end = weft::clock::now() + 1ms; weft::clock::now() < end;)
    co_await weft::checkpoint();
}

weft::task<> spawn_on_one_worker() {
  std::vector<weft::task<>> jobs(200);
  for (auto& each : jobs) each = compute();
  co_await weft::when_all(jobs);
}

}  // namespace

int main() try {
  weft::executor ex;
  fmt::print("weft: {} workers on {}\n", ex.workers(), weft::to_string(ex.backend()));
  ex.run(weft::spawn_options{.worker = 0}, time_yields);
  ex.run(mix_work);
  ex.run(spawn_on_one_worker);
  for (const auto& worker : ex.pool().workers)
    fmt::print("worker {}: {} task turns run, {} tasks stolen\n", worker->index,
               worker->turns.get(), worker->received.load());
} catch (const std::exception& error) {
  fmt::print(stderr, "demo: {}\n", error.what());
  return 1;
}
