#include "common.hpp"

using namespace sync_test;

namespace {

/// Reads to the end, and checks that each value is either read, in order, or counted as missed.
task<> follow(weft::subscriber<std::string> reader, std::uint64_t total) {
  std::uint64_t read = 0;
  for (;;) {
    const auto next = co_await attempt(with_timeout(20us, reader.recv()));
    if (!next) {
      EXPECT(next.error() == errc::lagged || next.error() == errc::deadline);
    } else if (*next) {
      EXPECT(**next == std::to_string(read++ + reader.missed()));
    } else {
      break;
    }
  }
  EXPECT(read + reader.missed() == total);
}

}  // namespace

TEST_CASE("each subscriber gets what was sent after it subscribed") {
  const weft::broadcast<int> news(4);
  CHECK(news.send(0) == weft::send_status::sent);
  auto early = news.subscribe();
  news.send(1);
  auto late = news.subscribe();
  news.send(2);
  news.close();
  CHECK(news.send(3) == weft::send_status::closed);

  CHECK(early.try_recv() == 1);
  auto copy = early;
  CHECK((early.try_recv() == 2 && copy.try_recv() == 2 && late.try_recv() == 2));
  CHECK(!early.try_recv());
}

TEST_CASE("a slow subscriber is told once that it lagged, and goes on from the oldest value") {
  run_alone([]() -> task<> {
    const weft::broadcast<int> news(3);
    auto reader = news.subscribe();
    for (int value = 0; value < 10; ++value) news.send(value);
    auto copy = reader;
    const auto lagged = co_await attempt(reader.recv());
    EXPECT(lagged.error() == errc::lagged && reader.missed() == 7);
    const auto next = co_await reader.recv();
    EXPECT(next == 7);
    try {
      copy.try_recv();
    } catch (const std::system_error& error) {
      EXPECT(error.code() == errc::lagged);
    }
    EXPECT(copy.missed() == 7);
  });
}

TEST_CASE("a broadcast closes with its last handle, and frees its values") {
  const auto value = std::make_shared<int>(1);
  run_alone([&]() -> task<> {
    auto news = std::make_unique<weft::broadcast<std::shared_ptr<int>>>(2);
    auto reader = news->subscribe();
    auto idle = news->subscribe();
    for (int round = 0; round < 5; ++round) {
      news->send(value);
      EXPECT(reader.try_recv() == value);
    }
    EXPECT(value.use_count() == 3);
    auto waiter = weft::spawn(reader.recv());
    co_await settle();
    news.reset();
    const auto last = co_await waiter;
    EXPECT(!last);
  });
  CHECK(value.use_count() == 1);
}

TEST_CASE("a subscriber that loses a select keeps its place") {
  run_alone([]() -> task<> {
    const weft::broadcast<int> news(2);
    auto first = news.subscribe();
    auto second = news.subscribe();
    auto chooser = weft::spawn(weft::select(first.recv(), second.recv()));
    co_await settle();
    news.send(7);
    const auto won = co_await chooser;
    EXPECT(std::visit([](const std::optional<int>& value) { return value == 7; }, won));
    EXPECT(!(won.index() == 0 ? first : second).try_recv());
    EXPECT((won.index() == 0 ? second : first).try_recv() == 7);
  });
}

TEST_CASE("a broadcast refuses a capacity of zero, and an empty subscriber refuses to read") {
  CHECK_THROWS_AS(weft::broadcast<int>(0), std::logic_error);
  CHECK_THROWS_AS(weft::subscriber<int>().try_recv(), std::logic_error);
}

TEST_CASE("subscribers account for every value that a plain thread broadcasts") {
  constexpr std::uint64_t total = 3000;
  for (const weft::options& layout : all_layouts()) {
    weft::executor executor(layout);
    const weft::broadcast<std::string> news(16);
    std::vector<weft::join_handle<>> readers(4);
    for (auto& reader : readers) reader = executor.spawn(follow(news.subscribe(), total));
    for (std::uint64_t value = 0; value < total; ++value) {
      news.send(std::to_string(value));
      if (value % 100 == 0) executor.run(settle());
    }
    news.close();
    REQUIRE_NOTHROW(executor.run(join_all(readers)));
  }
}
