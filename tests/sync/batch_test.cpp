#include "common.hpp"

using namespace sync_test;

TEST_CASE("recv_many appends what is there, from waiting senders too, up to its limit") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(2);
    std::vector<weft::join_handle<>> senders;
    for (int value = 1; value <= 5; ++value) senders.push_back(weft::spawn(channel.send(value)));
    co_await settle();
    std::vector<int> batch{0};
    const std::size_t first = co_await channel.recv_many(batch, 4);
    channel.close();
    const std::size_t second = co_await channel.recv_many(batch, 4);
    const std::size_t third = co_await channel.recv_many(batch, 4);
    EXPECT(first == 4 && second == 1 && third == 0 && batch == std::vector{0, 1, 2, 3, 4, 5});
    EXPECT(is_misuse([&] { return channel.recv_many(batch, 0); }));
    co_await join_all(senders);
  });
}

TEST_CASE("a waiting recv_many, alone or in a select, takes all that came with its wake") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(8);
    std::vector<int> batch;
    auto alone = weft::spawn(channel.recv_many(batch, 8));
    co_await settle();
    for (const int value : {1, 2, 3}) channel.try_send(value);
    const std::size_t count = co_await alone;

    auto chooser = weft::spawn(weft::select(weft::sleep(1h), channel.recv_many(batch, 8)));
    co_await settle();
    for (const int value : {4, 5}) channel.try_send(value);
    const auto won = co_await chooser;
    EXPECT(count == 3 && std::get<1>(won) == 2 && batch == std::vector{1, 2, 3, 4, 5});
  });
}

TEST_CASE("recv_many with a deadline gathers until it is full, closed or cancelled") {
  for (const char ending : {'f', 'c', 'x'}) {
    run_alone([=]() -> task<> {
      const weft::channel<int> channel(0);
      std::vector<int> batch;
      auto gatherer = weft::spawn(channel.recv_many(batch, 3, weft::clock::now() + 1h));
      co_await channel.send(1);
      co_await channel.send(2);
      co_await settle();
      EXPECT(!gatherer.done());
      if (ending == 'f') co_await channel.send(3);
      if (ending == 'c') channel.close();
      if (ending == 'x') gatherer.cancel();
      const std::size_t count = co_await gatherer;
      EXPECT(count == (ending == 'f' ? 3 : 2) && batch.size() == count);
    });
  }
}

TEST_CASE("at its deadline recv_many gives what it has, even if that is nothing") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(4);
    std::vector<int> batch;
    const std::size_t none = co_await channel.recv_many(batch, 3, 100us);
    channel.try_send(1);
    const auto deadline = weft::clock::now() + 1ms;
    const std::size_t one = co_await channel.recv_many(batch, 3, deadline);
    EXPECT(none == 0 && one == 1 && weft::clock::now() >= deadline);

    channel.try_send(2);
    const std::size_t kept = co_await with_timeout(100us, channel.recv_many(batch, 3, 1h));
    EXPECT(kept == 1 && batch == std::vector{1, 2});
  });
}
