// A random tree of tasks, some of which fail, time out, block or hold their worker. No part of it
// outlives its parent, and a failure reaches the root or `on_unhandled`.

#pragma once

#include <thread>

#include "soak/episode.hpp"

namespace soak {

/// Thrown on purpose.
struct mishap {};

class tree_episode {
 public:
  explicit tree_episode(dice& random) : random_(random) {}

  task<> run() {
    auto root = weft::spawn(grow(depth, random_.split(), alive_));
    if (!random_.calm && random_.one_in(2)) {
      co_await weft::sleep(random_.moment());
      root.cancel();
      cancels.add();
    }
    bool failed = false;
    try {
      const auto ended = co_await weft::attempt(std::move(root));
      check(ended || ended.error() == std::errc::operation_canceled, "a tree failed by itself");
    } catch (const mishap&) {
      failed = true;
    }
    check(alive_ == 0, "a task outlived its handle's result");
    check(failed == thrown_, "an exception was lost");
  }

 private:
  static constexpr int depth = 4;

  /// Counts as one of its parent's children while it lives, and must have none left when it dies.
  struct presence : weft::detail::immovable {
    explicit presence(std::atomic<int>& among) : siblings(among) {
      siblings.fetch_add(1, std::memory_order_relaxed);
    }
    ~presence() {
      check(children.load(std::memory_order_relaxed) == 0, "a child outlived its parent");
      siblings.fetch_sub(1, std::memory_order_relaxed);
    }
    std::atomic<int>& siblings;
    std::atomic<int> children{0};
  };

  task<> grow(int levels, dice random, std::atomic<int>& siblings) {
    presence self(siblings);
    const auto child = [&] { return grow(levels - 1, random.split(), self.children); };
    const std::size_t shape = random.below(random.calm ? 2 : 5);
    if (levels == 0) {
      co_await leaf(random, self.children);
    } else if (shape == 0) {
      co_await weft::when_all(child(), child());
    } else if (shape == 1) {
      co_await weft::with_scope([&](weft::scope& tasks) -> task<> {
        for (std::size_t left = random.below(4); left > 0; --left) tasks.spawn(child());
        co_await dawdle(random);
        if (!random.calm && random.one_in(4)) tasks.cancel();
      });
    } else if (shape == 2) {
      co_await weft::race(child(), child());
    } else if (shape == 3) {
      const auto ended = co_await weft::attempt(weft::with_timeout(random.moment(), child()));
      if (!ended) timeouts.add();
    } else {
      co_await weft::shield(child());
    }
  }

  task<> leaf(dice& random, std::atomic<int>& calls) {
    if (random.one_in(400)) hold_worker(random);
    if (random.one_in(50)) {
      thrown_.store(true, std::memory_order_relaxed);
      throw mishap();
    }
    if (random.one_in(4)) {
      const auto span = random.moment();
      const auto slept = co_await weft::blocking([&] {
        const presence call(calls);
        std::this_thread::sleep_for(span);
        return span;
      });
      check(slept == span, "a blocking call gave another's result");
    }
    co_await dawdle(random);
  }

  static void hold_worker(dice& random) {
    stuck_workers.add();
    const auto end = weft::clock::now() + std::chrono::milliseconds(1 + random.below(20));
    const bool spins = random.one_in(2);
    while (weft::clock::now() < end) {
      if (!spins) std::this_thread::sleep_for(end - weft::clock::now());
    }
  }

  dice& random_;
  std::atomic<int> alive_{0};
  std::atomic<bool> thrown_{false};
};

}  // namespace soak
