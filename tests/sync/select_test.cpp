#include <array>

#include "common.hpp"

using namespace sync_test;

namespace {

using box = std::unique_ptr<int>;
using weft::otherwise;
using weft::select;
using weft::when;

/// Offers two values at a time, one on each channel, until `count` from `first` on have gone.
task<> feed(weft::sender<box> left, weft::sender<box> right, int first, int count) {
  std::array<box, 2> held;
  for (int next = first; next < first + count || held[0] || held[1];) {
    for (box& value : held)
      if (!value && next < first + count) value = std::make_unique<int>(next++);
    const std::array had{held[0] != nullptr, held[1] != nullptr};
    const auto won = co_await select(when(had[0], left.send(std::move(held[0]))),
                                     when(had[1], right.send(std::move(held[1]))),
                                     weft::sleep(next % 2 == 0 ? 1us : 1h));
    for (std::size_t side = 0; side < 2; ++side)
      EXPECT((held[side] != nullptr) == (had[side] && won.index() != side));
  }
}

task<> collect(weft::channel<box> left, weft::channel<box> right, std::chrono::microseconds limit,
               std::vector<int>& counts) {
  for (std::array open{true, true}; open[0] || open[1];) {
    const auto won = co_await select(when(open[0], left.recv()), when(open[1], right.recv()),
                                     weft::sleep(limit));
    if (won.index() == 2) continue;
    const std::optional<box>& value = won.index() == 0 ? std::get<0>(won) : std::get<1>(won);
    if (value) ++counts[static_cast<std::size_t>(**value)];
    open[won.index()] = value.has_value();
  }
}

auto receive_from_any(const std::vector<weft::channel<int>>& channels) {
  std::vector<decltype(channels[0].recv())> arms;
  arms.reserve(channels.size());
  for (const weft::channel<int>& channel : channels) arms.push_back(channel.recv());
  return weft::select_range(arms);
}

}  // namespace

TEST_CASE("of two arms that become ready while a select waits, only the first happens") {
  run_alone([]() -> task<> {
    const weft::channel<int> left(1);
    const weft::channel<int> right(1);
    auto chooser = weft::spawn(select(left.recv(), right.recv()));
    co_await settle();
    right.try_send(2);
    left.try_send(1);
    const auto won = co_await chooser;
    EXPECT(won.index() == 1 && std::get<1>(won) == 2 && left.try_recv() == 1);
  });
}

TEST_CASE("selects with timers on both sides deliver each value exactly once") {
  constexpr int each = 400;
  for (const weft::options& layout : all_layouts()) {
    const weft::channel<box> left(0);
    const weft::channel<box> right(1);
    std::vector<int> counts(2 * each);
    weft::run(layout,
              weft::when_all(feed(left.sender(), right.sender(), 0, each),
                             feed(left.sender(), right.sender(), each, each),
                             collect(left, right, 1us, counts), collect(left, right, 1h, counts)));
    CHECK(counts == std::vector<int>(2 * each, 1));
  }
}

TEST_CASE("a channel may be in two arms, and a select never meets itself") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(0);
    const auto alone = co_await select(channel.send(1), channel.recv(), weft::sleep(100us));
    EXPECT(alone.index() == 2);

    auto partner = weft::spawn(select(channel.send(2), channel.recv()));
    const auto mine = co_await select(channel.send(3), channel.recv());
    const auto theirs = co_await partner;
    EXPECT(mine.index() == 0 ? std::get<1>(theirs) == 3
                             : std::get<1>(mine) == 2 && theirs.index() == 0);

    auto twice = weft::spawn(select(channel.recv(), channel.recv()));
    co_await settle();
    EXPECT(channel.try_send(4) == weft::send_status::sent);
    EXPECT(channel.try_send(5) == weft::send_status::full);
    const auto got = co_await twice;
    EXPECT(std::visit([](std::optional<int> value) { return value == 4; }, got));
  });
}

TEST_CASE("the earliest timer of a select wins, and not before its time") {
  run_alone([]() -> task<> {
    const auto deadline = weft::clock::now() + 1ms;
    const auto won = co_await select(weft::sleep(1h), weft::sleep_until(deadline),
                                     weft::sleep(std::chrono::hours::max()));
    EXPECT(won.index() == 1 && weft::clock::now() >= deadline);
    const auto inner = co_await attempt(with_timeout(1h, select(weft::sleep(100us))));
    const auto outer = co_await attempt(with_timeout(100us, select(weft::sleep(1h))));
    EXPECT(inner && outer.error() == errc::deadline);
  });
}

TEST_CASE("a select waits for events, groups and tasks, and a task that loses runs on") {
  run_alone([]() -> task<> {
    weft::event stop;
    weft::wait_group group(1);
    const weft::channel<int> answer(0);
    auto worker = weft::spawn(answer.recv());

    auto setter = weft::spawn([&]() -> task<> { co_return stop.set(); });
    const auto first = co_await select(worker.finished(), stop.wait(), group.wait());
    auto leaver = weft::spawn([&]() -> task<> { co_return group.done(); });
    const auto second = co_await select(worker.finished(), group.wait());
    stop.reset();
    co_await answer.send(42);
    const auto third = co_await select(worker.finished(), stop.wait());
    const auto result = co_await worker;
    EXPECT(first.index() == 1 && second.index() == 1 && third.index() == 0 && result == 42);
  });
}

TEST_CASE("otherwise happens only if no enabled arm is ready") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(1);
    const auto empty = co_await select(otherwise, channel.recv());
    channel.try_send(1);
    const auto disabled = co_await select(when(false, channel.recv()), otherwise);
    const auto ready = co_await weft::select_biased(otherwise, when(true, channel.recv()));
    const auto waits = co_await select(when(false, otherwise), weft::sleep(100us));
    EXPECT(empty.index() == 0 && disabled.index() == 1 && waits.index() == 1);
    EXPECT(std::get<1>(ready) == 1);

    const auto none = co_await attempt(with_timeout(100us, select(when(false, channel.send(1)))));
    EXPECT(none.error() == errc::deadline && channel.size() == 0);
  });
}

TEST_CASE("a cancelled select takes nothing that comes after the cancel") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(1);
    weft::semaphore permits(0);
    auto chooser = weft::spawn(
        [&]() -> task<> { const auto won = co_await select(channel.recv(), permits.acquire()); });
    co_await settle();
    chooser.cancel();
    channel.try_send(1);
    permits.release();
    const bool cancelled = co_await ends_cancelled(chooser);
    EXPECT(cancelled && channel.size() == 1 && permits.available() == 1);
  });
}

TEST_CASE("select splits evenly between two ready neighbours, and select_biased does not") {
  run_alone([]() -> task<> {
    const std::vector<weft::channel<int>> all(8);
    all[3].close();
    all[4].close();
    constexpr int rounds = 10'000;  // The bounds below are ten standard deviations away.
    std::array<int, 8> fair{};
    std::array<int, 8> ranged{};
    for (int round = 0; round < rounds; ++round) {
      const auto won = co_await select(all[0].recv(), all[1].recv(), all[2].recv(), all[3].recv(),
                                       all[4].recv(), all[5].recv(), all[6].recv(), all[7].recv());
      ++fair[won.index()];
      const auto chosen = co_await receive_from_any(all);
      ++ranged[chosen.index];
      const auto first = co_await weft::select_biased(all[2].recv(), all[3].recv(), all[4].recv());
      EXPECT(first.index() == 1);
    }
    for (const auto& wins : {fair, ranged})
      EXPECT(wins[3] + wins[4] == rounds && wins[3] > 4500 && wins[4] > 4500);
  });
}

TEST_CASE("one select's choice says nothing about the next one's") {
  run_alone([]() -> task<> {
    const weft::channel<int> ready;
    ready.close();
    weft::event set;
    set.set();
    std::array<int, 8> seen{};
    for (int round = 0; round < 8000; ++round) {
      const auto first = co_await select(ready.recv(), ready.recv());
      const auto second = co_await select(ready.recv(), set.wait());
      const auto third = co_await select(ready.recv(), ready.recv());
      ++seen[first.index() * 4 + second.index() * 2 + third.index()];
    }
    for (const int count : seen) EXPECT(count > 700);  // Ten standard deviations below the mean.
  });
}

TEST_CASE("select_range waits on thousands of channels, and leaves none of them a waiter") {
  run_alone([]() -> task<> {
    const std::vector<weft::channel<int>> all(5000);
    for (const int index : {0, 2345, 4999}) {
      auto chooser = weft::spawn(receive_from_any(all));
      co_await settle();
      co_await all[static_cast<std::size_t>(index)].send(index);
      const auto won = co_await chooser;
      EXPECT(won.index == static_cast<std::size_t>(index) && won.value == index);
    }
    for (const auto& channel : all) EXPECT(channel.try_send(0) == weft::send_status::full);
    EXPECT(is_misuse([] { return receive_from_any({}); }));
  });
}

TEST_CASE("select_range takes sends and the ends of tasks, and losing sends keep their values") {
  run_alone([]() -> task<> {
    const std::vector<weft::channel<box>> all(3);
    std::array<box, 3> values;
    std::vector<decltype(all[0].send(box()))> sends;
    for (std::size_t index = 0; index < all.size(); ++index) {
      values[index] = std::make_unique<int>(7);
      sends.push_back(all[index].send(std::move(values[index])));
    }
    auto receiver = weft::spawn(all[1].recv());
    const auto sent = co_await weft::select_range(sends);
    EXPECT(sent.index == 1 && values[0] && !values[1] && values[2]);

    std::vector<decltype(receiver.finished())> ends;
    auto sleeper = weft::spawn(weft::sleep(1h));
    ends.push_back(sleeper.finished());
    ends.push_back(receiver.finished());
    const auto ended = co_await weft::select_range(ends);
    EXPECT(ended.index == 1);
  });
}
