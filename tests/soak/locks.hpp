// Tasks that contend for each kind of lock. The locks exclude, and all of them come back.

#pragma once

#include <vector>

#include "soak/episode.hpp"

namespace soak {

class lock_episode {
 public:
  explicit lock_episode(dice& random) : random_(random), players_(2 + random.below(6)) {}

  task<> run() {
    std::vector<task<>> all;
    all.reserve(players_);
    for (std::size_t index = 0; index < players_; ++index) all.push_back(play(random_.split()));
    co_await weft::when_all(std::move(all));

    check(arrived_ == players_ * rounds, "a mutex let an update be lost");
    check(mutex_.try_lock() && shared_.try_lock(), "a lock was never given back");
    check(places_.available() == permits, "a permit was lost or made");
  }

 private:
  static constexpr std::size_t rounds = 20, permits = 3;

  task<> play(dice random) {
    for (std::size_t round = 1; round <= rounds; ++round) {
      co_await read_or_write(random);
      co_await take_permits(random);
      co_await meet(round, random);
    }
  }

  task<> read_or_write(dice& random) {
    if (random.one_in(3)) {
      const auto writing = co_await persist(random, [&] { return shared_.lock(); });
      ++edits_;
      co_await dawdle(random);
      ++edits_;
    } else {
      const auto reading = co_await persist(random, [&] { return shared_.lock_shared(); });
      co_await dawdle(random);
      check(edits_ % 2 == 0, "a reader ran beside a writer");
    }
  }

  task<> take_permits(dice& random) {
    const std::size_t count = 1 + random.below(permits);
    const auto held = co_await persist(random, [&] { return places_.acquire(count); });
    check(taken_.fetch_add(count, std::memory_order_relaxed) + count <= permits,
          "a semaphore gave too many permits");
    co_await dawdle(random);
    taken_.fetch_sub(count, std::memory_order_relaxed);
  }

  /// A barrier, made of the mutex and the condition variable.
  task<> meet(std::size_t round, dice& random) {
    auto held = co_await persist(random, [&] { return mutex_.lock(); });
    const std::size_t before = arrived_;
    co_await dawdle(random);
    arrived_ = before + 1;
    if (arrived_ == round * players_) all_arrived_.notify_all();
    while (arrived_ < round * players_) {
      if (random.calm) {
        co_await all_arrived_.wait(held);
      } else {
        const auto woken =
            co_await weft::attempt(weft::with_timeout(random.moment(), all_arrived_.wait(held)));
        if (!woken) timeouts.add();
      }
    }
  }

  dice& random_;
  std::size_t players_;
  weft::mutex mutex_;
  weft::condition_variable all_arrived_;
  std::size_t arrived_ = 0;
  weft::shared_mutex shared_;
  std::size_t edits_ = 0;
  weft::semaphore places_{permits};
  std::atomic<std::size_t> taken_{0};
};

}  // namespace soak
