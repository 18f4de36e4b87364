// TCP servers for the load client.
#include "hog.hpp"
#include "serving.hpp"

#include <cstring>

namespace {

using namespace perf;

weft::task<> echo(const arguments& given) {
  return accept_all(listen_on_loopback(), [bytes = given.number("bytes")](weft::tcp_stream peer) {
    return echo_stream(std::move(peer), bytes);
  });
}

weft::task<> greet(const arguments&) {
  return accept_all(listen_on_loopback(),
                    [](weft::tcp_stream peer) -> weft::task<> { co_await peer.write_all("w"); });
}

weft::task<> skewed(const arguments&) {
  return accept_all(listen_on_loopback(), [](weft::tcp_stream peer) -> weft::task<> {
    std::array<char, small_message> request{};
    std::size_t filled = 0;
    while (const std::size_t got = co_await peer.read(std::span(request).subspan(filled))) {
      filled = (filled + got) % request.size();
      if (filled != 0) continue;
      std::int64_t cost_ns = 0;
      std::memcpy(&cost_ns, request.data(), sizeof cost_ns);
      compute_for(std::chrono::nanoseconds(cost_ns));
      co_await peer.write_all(request);
    }
  });
}

weft::task<> stuck_read(const arguments& given) {
  start_load(given);
  return accept_all(listen_on_loopback(), [&given](weft::tcp_stream peer) -> weft::task<> {
    std::array<char, 1> signal{};
    while (co_await peer.read(signal) != 0) {
      auto stuck = weft::spawn(hog, &given);
      if (co_await peer.read(signal) == 0) break;
      const std::int64_t seen = calendar_ns();
      co_await peer.write_all(std::as_bytes(std::span(&seen, 1)));
      co_await stuck;
    }
  });
}

/// Steps a random number generator for ever, and awaits `give_way()` after each `every` steps.
template <class GiveWay>
weft::task<> crunch(std::atomic<std::size_t>* steps, std::size_t every, GiveWay give_way) {
  std::uint64_t state = 1;
  for (std::size_t done = every;; done += every) {
    for (std::size_t step = 0; step < every; ++step) {
      state ^= state << 13;
      state ^= state >> 7;
      state ^= state << 17;
    }
    check(state != 0, "the generator never reaches zero");
    steps->store(done, std::memory_order_relaxed);
    co_await give_way();
  }
}

weft::task<> granularity(const arguments& given) {
  std::atomic<std::size_t> steps = 0;
  const std::size_t every = given.number("every");
  auto compute = given.text("by") == "checkpoint"
                     ? crunch(&steps, every, [] { return weft::checkpoint(); })
                     : crunch(&steps, every, [] { return weft::yield(); });
  auto listener = listen_on_loopback([&steps, start = now_ns()] {
    // Waiting for the job in hand keeps its time from being counted without its steps.
    for (const std::size_t before = steps; steps == before;) std::this_thread::sleep_for(100us);
    return figures{{"ns", static_cast<double>(now_ns() - start) / static_cast<double>(steps)}};
  });
  auto server = accept_all(std::move(listener), [](weft::tcp_stream peer) {
    return echo_stream(std::move(peer), small_message);
  });
  co_await weft::when_all(std::move(server), std::move(compute));
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"echo", on_executor(echo)},
                   {"idle", on_executor(echo)},
                   {"accept", on_executor(greet)},
                   {"skewed", on_executor(skewed)},
                   {"stuck-read", on_executor(stuck_read)},
                   {"granularity", on_executor(granularity)}});
}
