#include <deque>
#include <memory>
#include <random>
#include <stdexcept>

#include "common.hpp"

using namespace sync_test;

namespace {

/// Shows whether a backlog is on loan, so that the tests can tell that they reach that state.
template <class T>
struct open_channel : weft::channel<T> {
  using weft::channel<T>::channel;
  bool has_loan() const { return this->state().outlet.has_loan(); }
};

struct brittle {
  explicit brittle(const bool& breaks) : breaks_(&breaks) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor, bugprone-exception-escape)
  brittle(brittle&& other) : breaks_(other.breaks_) {
    if (*breaks_) throw std::runtime_error("a move");
  }

 private:
  const bool* breaks_;
};

}  // namespace

template <>
inline constexpr bool weft::moves_simply<brittle> = true;

TEST_CASE("a simple move that throws fails only its receive, across threads too") {
  bool breaks = false;
  const weft::channel<brittle> channel(4);
  for (int count = 0; count < 3; ++count) channel.try_send(brittle(breaks));
  run_alone([&]() -> task<> {
    EXPECT(channel.try_recv());
    co_return;
  });
  breaks = true;
  CHECK_THROWS_AS(channel.try_recv(), std::runtime_error);
  CHECK(channel.size() == 2);
}

TEST_CASE("a channel that threads take turns on is exact in order, size and lifetime") {
  using token = std::shared_ptr<int>;
  std::mt19937_64 random(weft_test::seed());
  weft::executor ex({.workers = 1});
  int steps_with_loan = 0;
  for (const std::size_t capacity :
       {std::size_t{2}, std::size_t{5}, std::size_t{64}, weft::unbounded}) {
    std::deque<token> model;
    {
      const open_channel<token> channel(capacity);
      const auto step = [&] {
        const auto choice = random() % 16;
        if (choice < 9) {
          const token made = std::make_shared<int>();
          const bool sent = channel.try_send(made) == weft::send_status::sent;
          EXPECT(sent == (model.size() < capacity));
          if (sent) model.push_back(made);
        } else if (choice == 9) {
          EXPECT(channel.size() == model.size());
        } else if (model.empty()) {
          EXPECT(!channel.try_recv());
        } else {
          EXPECT(channel.try_recv() == model.front());
          EXPECT(model.front().use_count() == 1);
          model.pop_front();
        }
        steps_with_loan += channel.has_loan() ? 1 : 0;
      };
      for (int turn = 0; turn < 200; ++turn) {
        ex.run([&]() -> task<> {
          for (auto left = random() % 4; left > 0; --left) step();
          co_return;
        });
        for (auto left = random() % 4; left > 0; --left) step();
      }
    }
    for (const token& left : model) CHECK(left.use_count() == 1);
  }
  CHECK(steps_with_loan > 0);
}

TEST_CASE("a backlog on loan is seen by batches and selects, and holds no sender up") {
  const auto with_loan = [](auto body) {
    const open_channel<int> channel(4);
    for (const int value : {1, 2, 3, 4}) channel.try_send(value);
    run_alone([&]() -> task<> {
      EXPECT(channel.try_recv() == 1 && channel.try_recv() == 2 && channel.has_loan());
      co_await body(channel);
    });
  };
  with_loan([](const weft::channel<int>& channel) -> task<> {
    std::vector<int> batch;
    channel.try_send(5);
    const std::size_t count = co_await channel.recv_many(batch, 8);
    EXPECT(count == 3 && batch == std::vector{3, 4, 5});
  });
  with_loan([](const weft::channel<int>& channel) -> task<> {
    channel.close();
    const auto won = co_await weft::select(weft::sleep(1h), channel.recv());
    EXPECT(std::get<1>(won) == 3 && channel.try_recv() == 4 && !channel.try_recv());
  });
  with_loan([](const weft::channel<int>& channel) -> task<> {
    for (const int value : {5, 6}) co_await channel.send(value);
    auto sender = weft::spawn(channel.send(7));
    co_await settle();
    EXPECT(!sender.done() && channel.try_recv() == 3);
    co_await sender;
    for (const int value : {4, 5, 6, 7}) EXPECT(channel.try_recv() == value);
  });
}

TEST_CASE("values that stream between two workers arrive once and in each sender's order") {
  constexpr int sides = 3;
  constexpr int each = 3000;
  weft::executor ex({.workers = 2});
  for (const std::size_t capacity : {std::size_t{3}, std::size_t{256}, weft::unbounded}) {
    const weft::channel<std::unique_ptr<int>> channel(capacity);
    std::vector<int> arrivals(std::size_t{sides} * each);
    std::atomic<int> senders{sides};
    const auto produce = [&](int side) -> task<> {
      for (int index = 0; index < each; ++index) {
        auto value = std::make_unique<int>(side * each + index);
        co_await channel.send(std::move(value));
      }
      if (--senders == 0) channel.close();
    };
    const auto consume = [&]() -> task<> {
      std::vector<int> latest(sides, -1);
      while (const auto value = co_await channel.recv()) {
        const int number = **value;
        EXPECT(std::exchange(latest[static_cast<std::size_t>(number / each)], number) < number);
        ++arrivals[static_cast<std::size_t>(number)];
      }
    };
    ex.run(weft::with_scope([&](weft::scope& all) -> task<> {
      for (int side = 0; side < sides; ++side) {
        all.spawn({.worker = 0}, produce, side);
        all.spawn({.worker = side == 0 ? 0U : 1U}, consume);
      }
      co_return;
    }));
    CHECK(arrivals == std::vector<int>(arrivals.size(), 1));
  }
}
