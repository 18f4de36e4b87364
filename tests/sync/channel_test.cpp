#include <numeric>

#include "common.hpp"

using namespace sync_test;
using weft::send_status;

namespace {

using box = std::unique_ptr<int>;

task<> produce(weft::sender<int> output, int count, bool fail) {
  for (int value = 0; value < count; ++value) co_await output.send(value);
  if (fail) throw std::system_error(std::make_error_code(std::errc::io_error));
}

task<> consume(weft::receiver<int> input, std::vector<int>& seen) {
  for (;;) {
    const std::optional<int> value = co_await input.recv();
    if (!value) co_return;
    seen.push_back(*value);
  }
}

std::vector<int> up_to(int count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

task<> send_in_vain(weft::channel<box> channel, bool in_select) {
  box value = std::make_unique<int>(1);
  std::error_code error;
  if (in_select) {
    const auto sent =
        co_await attempt(weft::select(channel.send(std::move(value)), weft::sleep(1h)));
    error = sent.error();
  } else {
    const auto sent = co_await attempt(channel.send(std::move(value)));
    error = sent.error();
  }
  EXPECT(error == errc::closed && value != nullptr);  // NOLINT(bugprone-use-after-move)
}

task<> receive_in_vain(weft::channel<box> channel, bool in_select) {
  if (in_select) {
    const auto won = co_await weft::select(channel.recv(), weft::sleep(1h));
    EXPECT(!std::get<0>(won));
  } else {
    const auto value = co_await channel.recv();
    EXPECT(!value);
  }
}

/// Counts the copies that end up at a wrong address.
struct alignas(128) watched {
  explicit watched(int& counter) : misplaced(&counter) {}
  watched(const watched& other) noexcept : misplaced(other.misplaced) {
    if (reinterpret_cast<std::uintptr_t>(this) % alignof(watched) != 0) ++*misplaced;
  }
  int* misplaced;
};

/// Its move throws while `*refusals` is above zero.
struct fragile {
  fragile(int number, int& counter) : value(number), refusals(&counter) {}
  fragile(fragile&& other) : value(other.value), refusals(other.refusals) {  // NOLINT: the point.
    if (*refusals > 0) {
      --*refusals;
      throw std::system_error(std::make_error_code(std::errc::io_error));
    }
    other.value = 0;
  }
  int value;
  int* refusals;
};

task<int> receive_fragile(weft::channel<fragile> channel, bool in_select) {
  if (!in_select) {
    const auto got = co_await channel.recv();
    co_return got->value;
  }
  const auto won = co_await weft::select(channel.recv(), weft::sleep(1h));
  co_return std::get<0>(won)->value;
}

}  // namespace

TEST_CASE("a channel takes as many values as its capacity, and drains after it is closed") {
  const weft::channel<int> channel(2);
  CHECK(!channel.try_recv());
  CHECK((channel.try_send(1) == send_status::sent && channel.try_send(2) == send_status::sent));
  CHECK(channel.try_send(3) == send_status::full);
  channel.close();
  CHECK((channel.try_send(3) == send_status::closed && channel.closed() && channel.size() == 2));
  CHECK((channel.try_recv() == 1 && channel.try_recv() == 2 && !channel.try_recv()));
}

TEST_CASE("a rendezvous waits for the receiver, and serves its senders in order") {
  run_alone([]() -> task<> {
    const weft::channel<int> channel(0);
    EXPECT(channel.try_send(9) == send_status::full);
    std::vector<weft::join_handle<>> senders;
    for (const int value : {0, 1, 2}) senders.push_back(weft::spawn(channel.send(value)));
    co_await settle();
    EXPECT(!senders[0].done() && channel.size() == 0);
    for (int value = 0; value < 3; ++value) EXPECT(channel.try_recv() == value);
    co_await join_all(senders);
  });
}

TEST_CASE("values pass in order between executors, whatever the capacity") {
  weft::executor first(on(2));
  weft::executor second(on(1));
  for (const std::size_t capacity :
       {std::size_t{0}, std::size_t{1}, std::size_t{7}, weft::unbounded}) {
    const weft::channel<int> channel(capacity);
    std::vector<int> seen;
    auto consumer = second.spawn(consume(channel.receiver(), seen));
    first.run(produce(channel.sender(), 300, false));
    consumer.get();
    CHECK(seen == up_to(300));
  }
}

TEST_CASE("a plain thread can use a channel that a worker, or a dead executor, had to itself") {
  const weft::channel<int> channel(4);
  const auto monopolise = [&]() -> task<> {
    for (int round = 0; round < 2000; ++round) {
      co_await channel.send(round);
      const auto value = co_await channel.recv();
      EXPECT(value == round);
    }
  };
  {
    weft::executor executor(on(1));
    executor.run(monopolise);
    auto receiver = executor.spawn(channel.recv());
    CHECK(channel.try_send(-1) == send_status::sent);
    CHECK(receiver.get() == -1);
    executor.run(monopolise);
  }
  CHECK((channel.try_send(-2) == send_status::sent && channel.try_recv() == -2));
}

TEST_CASE("closing wakes all blocked senders, receivers and selects, and loses no value") {
  for (const std::size_t capacity : {0U, 3U}) {
    run_alone([=]() -> task<> {
      const weft::channel<box> full(capacity);
      const weft::channel<box> empty(capacity);
      while (full.try_send(std::make_unique<int>(7)) == send_status::sent) continue;
      std::vector<weft::join_handle<>> blocked;
      for (int index = 0; index < 50; ++index) {
        blocked.push_back(weft::spawn(send_in_vain(full, index % 2 == 0)));
        blocked.push_back(weft::spawn(receive_in_vain(empty, index % 2 == 0)));
      }
      co_await settle();
      std::jthread([&] { full.close(); }).join();
      empty.close();
      co_await join_all(blocked);
      for (std::size_t index = 0; index < capacity; ++index) EXPECT(**full.try_recv() == 7);
      EXPECT(!full.try_recv());
    });
  }
}

TEST_CASE("a send that is refused or times out keeps its value") {
  run_alone([]() -> task<> {
    const weft::channel<box> channel(0);
    box value = std::make_unique<int>(5);
    // NOLINTBEGIN(bugprone-use-after-move)
    EXPECT(channel.try_send(std::move(value)) == send_status::full);
    const auto sent = co_await attempt(with_timeout(100us, channel.send(std::move(value))));
    EXPECT(sent.error() == errc::deadline && value && *value == 5 && !channel.try_recv());
    // NOLINTEND(bugprone-use-after-move)
  });
}

TEST_CASE("a channel closes when its last sender goes, and refuses sends without a receiver") {
  const weft::channel<int> first(1);
  auto output = first.sender();
  auto clone = output.clone();
  output = {};
  CHECK(!first.closed());
  CHECK_THROWS_AS(output.try_send(1), std::logic_error);
  clone = {};
  CHECK(first.closed());

  const weft::channel<int> second(1);
  output = second.sender();
  static_cast<void>(second.receiver());
  CHECK(output.try_send(1) == send_status::closed);
}

TEST_CASE("after a sender has failed, a receiver drains the channel and then fails too") {
  for (const std::size_t capacity : {0U, 8U}) {
    run_alone([=]() -> task<> {
      const weft::channel<int> channel(capacity);
      std::vector<int> seen;
      auto producer = weft::spawn(produce(channel.sender(), 5, true));
      const auto consumed = co_await attempt(consume(channel.receiver(), seen));
      EXPECT(consumed.error() == errc::broken && seen == up_to(5));
      const auto batch = co_await attempt(channel.recv_many(seen, 4));
      const auto produced = co_await attempt(producer);
      EXPECT(batch.error() == errc::broken && produced.error() == std::errc::io_error);
    });
  }
}

TEST_CASE("a pipeline in when_all ends by itself, and reports the first cause of a failure") {
  for (const bool fail : {false, true}) {
    run_alone([=]() -> task<> {
      const weft::channel<int> channel(2);
      std::vector<int> seen;
      const auto ended = co_await attempt(
          weft::when_all(produce(channel.sender(), 9, fail), consume(channel.receiver(), seen)));
      EXPECT(fail ? ended.error() == std::errc::io_error : ended && seen == up_to(9));
    });
  }
}

TEST_CASE("over-aligned values are aligned in the buffer and in waiting operations") {
  int misplaced = 0;
  const watched original(misplaced);
  for (const std::size_t capacity : {0U, 3U}) {
    const weft::channel<watched> channel(capacity);
    weft::executor executor(on(1));
    std::vector<weft::join_handle<>> senders;
    for (int index = 0; index < 20; ++index) {
      senders.push_back(executor.spawn(channel.send(original)));
      executor.run(settle());
    }
    for (int index = 0; index < 20; ++index) CHECK(channel.try_recv());
    executor.run(join_all(senders));
  }
  CHECK(misplaced == 0);
}

TEST_CASE("a move that throws fails the send, and the receiver goes on waiting") {
  for (const bool in_select : {false, true}) {
    run_alone([=]() -> task<> {
      const weft::channel<fragile> channel(0);
      auto receiver = weft::spawn(receive_fragile(channel, in_select));
      co_await settle();
      int refusals = 1;
      fragile value(7, refusals);
      // NOLINTBEGIN(bugprone-use-after-move)
      const auto sent = co_await attempt(channel.send(std::move(value)));
      co_await settle();
      EXPECT(sent.error() == std::errc::io_error && value.value == 7 && !receiver.done());
      co_await channel.send(std::move(value));
      // NOLINTEND(bugprone-use-after-move)
      const int received = co_await receiver;
      EXPECT(received == 7);
    });
  }
}

TEST_CASE("a move that throws fails a waiting sender, and leaves a buffered value in place") {
  run_alone([]() -> task<> {
    int refusals = 0;
    int never = 0;
    const weft::channel<fragile> channel(1);
    channel.try_send(fragile(1, refusals));
    refusals = 1;
    const auto failed = co_await attempt(receive_fragile(channel, false));
    EXPECT(failed.error() == std::errc::io_error && channel.size() == 1);

    int always = 100;
    fragile bad(2, always);
    fragile good(3, never);
    auto first = weft::spawn(channel.send(std::move(bad)));
    auto second = weft::spawn(channel.send(std::move(good)));
    co_await settle();
    EXPECT(channel.try_recv()->value == 1 && channel.try_recv()->value == 3);
    const auto sent = co_await attempt(first);
    EXPECT(sent.error() == std::errc::io_error);
    co_await second;
  });
}

TEST_CASE("a stored send keeps the value that its argument was converted to") {
  const weft::channel<std::string> words(0);
  const std::string text(100, 'x');
  weft::executor ex;
  auto sending = words.send(text.c_str());
  auto sent = ex.spawn(std::move(sending));
  CHECK(ex.run(words.recv()) == text);
  sent.get();
}
