// Tasks that trade messages, placed by the scheduler or split between two workers.
#include "harness.hpp"

namespace {

using namespace perf;
using number_channel = weft::channel<std::size_t>;

constexpr std::size_t sides = 4;
constexpr std::size_t capacity = 1024;

/// Where the sending and the receiving tasks run.
struct placement {
  weft::spawn_options senders;
  weft::spawn_options receivers;
};

template <bool Split>
placement place() {
  placement chosen;
  if (Split) {
    chosen.senders.worker = 0;
    chosen.receivers.worker = 1;
  }
  return chosen;
}

template <bool Split>
weft::task<> pingpong(const arguments& given) {
  number_channel pings(1);
  number_channel pongs(1);
  const auto ask = [&]() -> weft::task<> {
    const std::size_t trips = given.number("ops");
    for (meter timing(given, trips); timing.next();) {
      for (std::size_t index = 0; index < trips; ++index) {
        co_await pings.send(index);
        const auto reply = co_await pongs.recv();
        check(reply == index + 1, "the reply follows the request");
      }
    }
    pings.close();
  };
  const auto answer = [&]() -> weft::task<> {
    while (const auto value = co_await pings.recv()) co_await pongs.send(*value + 1);
  };
  co_await weft::with_scope([&](weft::scope& both) -> weft::task<> {
    both.spawn(place<Split>().senders, ask);
    both.spawn(place<Split>().receivers, answer);
    co_return;
  });
}

template <bool Split>
weft::task<> mpmc(const arguments& given) {
  const std::size_t each = given.number("ops") / sides;
  for (meter timing(given, sides * each); timing.next();) {
    number_channel items(capacity);
    std::atomic<std::size_t> senders = sides;
    std::atomic<std::size_t> total = 0;
    const auto produce = [&]() -> weft::task<> {
      for (std::size_t value = 0; value < each; ++value) co_await items.send(value);
      if (--senders == 0) items.close();
    };
    const auto consume = [&]() -> weft::task<> {
      std::size_t sum = 0;
      while (const auto value = co_await items.recv()) sum += *value;
      total += sum;
    };
    co_await weft::with_scope([&](weft::scope& all) -> weft::task<> {
      for (std::size_t side = 0; side < sides; ++side) {
        all.spawn(place<Split>().senders, produce);
        all.spawn(place<Split>().receivers, consume);
      }
      co_return;
    });
    check(total == sides * sum_below(each), "every item arrived once");
  }
}

weft::task<> pipeline(const arguments& given) {
  const std::size_t count = given.number("ops");
  const std::chrono::nanoseconds work(given.number("work_ns"));
  for (meter timing(given, count); timing.next();) {
    number_channel items(capacity);
    const auto produce = [&]() -> weft::task<> {
      for (std::size_t value = 0; value < count; ++value) {
        compute_for(work);
        co_await items.send(value);
      }
      items.close();
    };
    const auto consume = [&]() -> weft::task<std::size_t> {
      std::size_t sum = 0;
      while (const auto value = co_await items.recv()) {
        compute_for(work);
        sum += *value;
      }
      co_return sum;
    };
    const auto results = co_await weft::when_all(produce(), consume());
    check(std::get<1>(results) == sum_below(count), "every item arrived once");
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"pingpong", on_executor(pingpong<false>)},
                   {"pingpong-split", on_executor(pingpong<true>)},
                   {"mpmc", on_executor(mpmc<false>)},
                   {"mpmc-split", on_executor(mpmc<true>)},
                   {"pipeline", on_executor(pipeline)}});
}
