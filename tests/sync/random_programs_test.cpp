// Random programs of sends, receives, selects, closes, timeouts and cancels. Each value must be
// delivered once if its send succeeded and never if it failed, in its sender's order, and be
// destroyed once.

#include <atomic>
#include <deque>
#include <map>
#include <random>

#include "common.hpp"

using namespace sync_test;

namespace {

/// The history of one value. Its counters order nothing, so they hide no race.
struct record {
  record(std::size_t from, std::size_t on, std::size_t nth)
      : actor(from), channel(on), number(nth) {}

  std::size_t actor;
  std::size_t channel;
  std::size_t number;
  bool sent = false;
  std::atomic<int> delivered{0};
  std::atomic<int> destroyed{0};
};

/// `Simple` chooses between the two ways in which a channel locks.
template <bool Simple>
struct token {
  struct count_destruction {
    void operator()(record* dying) const {
      dying->destroyed.fetch_add(1, std::memory_order_relaxed);
    }
  };
  explicit token(record& owned) : entry(&owned) {}
  std::unique_ptr<record, count_destruction> entry;
};

}  // namespace

template <>
inline constexpr bool weft::moves_simply<token<true>> = true;

namespace {

/// A value on offer. However its send ends, it must have been moved from exactly if it was sent.
template <class Token>
struct offer {
  explicit offer(record& owned) : entry(owned), value(owned) {}
  ~offer() { EXPECT(entry.sent == (value.entry == nullptr)); }
  Token&& give() { return std::move(value); }

  record& entry;
  Token value;
};

template <class Token>
class actor {
 public:
  using channels = std::vector<weft::channel<Token>>;

  actor(std::size_t index, std::uint64_t seed, channels& shared)
      : index_(index), random_(seed), channels_(shared) {}

  task<> run(weft::event& go, const std::vector<weft::join_handle<>>& everyone) {
    co_await go.wait();
    for (int count = 0; count < 60; ++count) {
      if (below(400) == 0) channels_[pick()].close();
      if (below(200) == 0) everyone[below(everyone.size())].cancel();
      if (below(8) == 0) co_await weft::yield();
      // The timeout cancels the step as a task; those inside it interrupt single operations.
      const auto ended = co_await attempt(with_timeout(below(4) == 0 ? moment() : 300us, step()));
      EXPECT(ended || ended.error() == errc::deadline || ended.error() == errc::closed);
    }
  }

  void take(const Token& value) {
    record& entry = *value.entry;
    entry.delivered.fetch_add(1, std::memory_order_relaxed);
    EXPECT(std::exchange(latest_[{entry.actor, entry.channel}], entry.number) < entry.number);
  }
  void take(const std::optional<Token>& value) {
    if (value) take(*value);
  }

  std::deque<record> records;

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::size_t pick() { return below(channels_.size()); }
  std::chrono::microseconds moment() { return std::chrono::microseconds(below(40)); }
  std::chrono::microseconds patience() { return below(2) == 0 ? moment() : 1h; }
  record& next_record() { return records.emplace_back(index_, pick(), records.size() + 1); }

  task<> step() {
    const std::size_t choice = below(10);
    if (choice < 3) return send();
    if (choice < 5) return receive();
    return choice == 5 ? receive_from_any() : choice == 6 ? receive_many() : choose();
  }

  task<> send() {
    offer<Token> out(next_record());
    const auto& channel = channels_[out.entry.channel];
    if (below(4) == 0) {
      out.entry.sent = channel.try_send(out.give()) == weft::send_status::sent;
    } else {
      const auto sent = co_await attempt(with_timeout(patience(), channel.send(out.give())));
      out.entry.sent = sent.has_value();
    }
  }

  task<> receive() {
    if (below(4) == 0) co_return take(channels_[pick()].try_recv());
    const auto value = co_await attempt(with_timeout(patience(), channels_[pick()].recv()));
    if (value) take(*value);
  }

  task<> receive_many() {
    std::vector<Token> batch;
    std::size_t count = 0;
    if (below(2) == 0) {
      count = co_await channels_[pick()].recv_many(batch, 3, patience());
    } else {
      const auto won =
          co_await weft::select(channels_[pick()].recv_many(batch, 3), weft::sleep(patience()));
      if (won.index() == 0) count = std::get<0>(won);
    }
    EXPECT(count == batch.size() && count <= 3);
    for (const Token& value : batch) take(value);
  }

  task<> receive_from_any() {
    std::vector<decltype(channels_[0].recv())> arms;
    for (std::size_t left = 1 + below(5); left > 0; --left)
      arms.push_back(channels_[pick()].recv());
    const auto won = co_await weft::select_range(arms);
    take(won.value);
  }

  task<> choose() {
    offer<Token> first(next_record());
    offer<Token> second(next_record());
    const std::size_t arms = below(64);
    const auto won = co_await weft::select(
        weft::when((arms & 1) != 0, channels_[first.entry.channel].send(first.give())),
        weft::when((arms & 2) != 0, channels_[second.entry.channel].send(second.give())),
        weft::when((arms & 4) != 0, channels_[pick()].recv()),
        weft::when((arms & 8) != 0, channels_[pick()].recv()), weft::sleep(patience()),
        weft::when(arms < 8, weft::otherwise));
    first.entry.sent = won.index() == 0;
    second.entry.sent = won.index() == 1;
    if (won.index() == 2) take(std::get<2>(won));
    if (won.index() == 3) take(std::get<3>(won));
  }

  std::size_t index_;
  std::mt19937_64 random_;
  channels& channels_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> latest_;  // By sender and channel.
};

task<> wait_for_all(const std::vector<weft::join_handle<>>& everyone) {
  for (const auto& handle : everyone) co_await handle.finished();
}

/// Gives the number of values that were sent.
template <class Token>
std::size_t run_program(weft::executor& executor, std::uint64_t seed) {
  INFO("program " << seed << " on " << executor.workers() << " workers");
  std::mt19937_64 random(seed);
  const std::vector<std::size_t> capacities{0, 0, 0, 1, 2, 7, weft::unbounded};
  std::deque<actor<Token>> actors;
  typename actor<Token>::channels channels;
  for (auto left = 1 + random() % 3; left > 0; --left)
    channels.emplace_back(capacities[random() % capacities.size()]);

  weft::event go;
  std::vector<weft::join_handle<>> everyone;
  for (auto left = 3 + random() % 8; left > 0; --left) {
    auto& added = actors.emplace_back(actors.size(), random(), channels);
    everyone.push_back(executor.spawn(added.run(go, everyone)));
  }
  go.set();
  executor.run(wait_for_all(everyone));

  // Half of the programs leave what is buffered to the channels' destructors.
  std::size_t abandoned = 0;
  for (const auto& channel : channels) {
    while (seed % 2 == 0 && channel.size() > 0) actors[0].take(channel.try_recv());
    abandoned += channel.size();
  }
  channels.clear();

  std::size_t sent = 0;
  std::size_t delivered = 0;
  std::size_t faulty = 0;
  for (const auto& each : actors) {
    for (const record& entry : each.records) {
      sent += entry.sent ? 1 : 0;
      delivered += entry.delivered > 0 ? 1 : 0;
      faulty += entry.destroyed != 1 || entry.delivered > (entry.sent ? 1 : 0) ? 1 : 0;
    }
  }
  REQUIRE(faulty == 0);
  REQUIRE(sent == delivered + abandoned);
  return sent;
}

}  // namespace

TEST_CASE("random programs deliver each value once, in order, and destroy it once") {
  const std::uint64_t programs = weft_test::number_from_environment("WEFT_PROGRAMS", 10);
  std::uint64_t seed = weft_test::seed() * 1'000'000;
  for (const weft::options& layout : all_layouts()) {
    weft::executor executor(layout);
    std::size_t sent = 0;
    for (std::uint64_t round = 0; round < programs; ++round, ++seed)
      sent += run_program<token<true>>(executor, seed) + run_program<token<false>>(executor, seed);
    CHECK(sent > 0);
  }
}
