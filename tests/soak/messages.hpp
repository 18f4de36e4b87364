// Producers and consumers on two channels. Each message arrives once, and in its sender's order.

#pragma once

#include <array>
#include <memory>
#include <vector>

#include "soak/episode.hpp"

namespace soak {

class message_episode {
 public:
  explicit message_episode(dice& random)
      : random_(random),
        producers_(1 + random.below(4)),
        channels_{make_channel(random), make_channel(random)},
        arrivals_(producers_ * per_producer) {}

  task<> run() {
    std::vector<task<>> producers, all;
    for (std::size_t index = 0; index < producers_; ++index)
      producers.push_back(produce(index, random_.split()));
    all.push_back(close_after(std::move(producers)));
    for (std::size_t left = 1 + random_.below(4); left > 0; --left)
      all.push_back(consume(random_.split()));
    co_await weft::when_all(std::move(all));

    for (const auto& count : arrivals_) check(count != 0, "a message was lost");
    messages.add(arrivals_.size());
  }

 private:
  // On the heap, so that a message that is moved but not sent arrives empty.
  using message = std::unique_ptr<std::size_t>;
  static constexpr std::size_t per_producer = 100;

  static weft::channel<message> make_channel(dice& random) {
    constexpr std::array<std::size_t, 4> capacities{0, 1, 7, weft::unbounded};
    return weft::channel<message>(capacities.at(random.below(capacities.size())));
  }

  task<> produce(std::size_t index, dice random) {
    weft::channel<message>& output = channels_.at(index % 2);
    for (std::size_t count = 0; count < per_producer; ++count) {
      auto next = std::make_unique<std::size_t>(index * per_producer + count);
      if (planted == "lost-message" && count == 1) continue;
      if (planted == "repeated-message" && count == 1) --*next;
      co_await persist(random, [&] { return output.send(std::move(next)); });
      co_await dawdle(random);
    }
  }

  task<> close_after(std::vector<task<>> producers) {
    co_await weft::when_all(std::move(producers));
    if (planted == "hang") {
      is_hanging = true;
      co_return;
    }
    for (auto& each : channels_) each.close();
  }

  task<> consume(dice random) {
    std::vector<std::size_t> awaited(producers_);
    std::array<bool, 2> open{true, true};
    while (open[0] && open[1]) {
      auto won = co_await persist(
          random, [&] { return weft::select(channels_[0].recv(), channels_[1].recv()); });
      const auto& next = won.index() == 0 ? std::get<0>(won) : std::get<1>(won);
      open.at(won.index()) = next.has_value();
      if (next) record(*next, awaited);
    }
    weft::channel<message>& rest = channels_.at(open[0] ? 0 : 1);
    for (std::vector<message> batch;; batch.clear()) {
      const std::size_t count = co_await persist(random, [&] { return rest.recv_many(batch, 5); });
      check(count == batch.size(), "an interrupted recv_many kept messages");
      if (count == 0) co_return;
      for (const message& each : batch) record(each, awaited);
    }
  }

  void record(const message& arrived, std::vector<std::size_t>& awaited) {
    check(arrived != nullptr, "a message was moved from by a send that did not happen");
    check(arrivals_.at(*arrived).fetch_add(1, std::memory_order_relaxed) == 0,
          "a message was repeated");
    std::size_t& least = awaited.at(*arrived / per_producer);
    check(*arrived >= least, "a message overtook another");
    least = *arrived;
  }

  dice& random_;
  std::size_t producers_;
  std::array<weft::channel<message>, 2> channels_;
  std::vector<std::atomic<int>> arrivals_;
};

}  // namespace soak
