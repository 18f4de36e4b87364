// Events, wait groups and condition variables.

#include <deque>

#include "common.hpp"

using namespace sync_test;

namespace {

struct monitor {
  weft::mutex mutex;
  weft::condition_variable changed;
  std::deque<int> items;
  std::string log;
};

task<> note_notification(monitor& shared, char mark) {
  auto held = co_await shared.mutex.lock();
  try {
    co_await shared.changed.wait(held);
    shared.log += mark;
  } catch (const weft::cancelled&) {
    shared.log += held && !shared.mutex.try_lock() ? '-' : '?';
  }
}

task<> put_items(monitor& shared, int count) {
  for (int item = 1; item <= count; ++item) {
    auto held = co_await shared.mutex.lock();
    co_await shared.changed.wait(held, [&] { return shared.items.size() < 2; });
    shared.items.push_back(item);
    shared.changed.notify_all();
  }
}

task<> take_items(monitor& shared, int count, bool impatient, long& sum) {
  while (count > 0) {
    auto held = co_await shared.mutex.lock();
    if (shared.items.empty()) {
      const auto ended =
          co_await attempt(with_timeout(impatient ? 5us : 1h, shared.changed.wait(held)));
      EXPECT(ended || ended.error() == errc::deadline);
    }
    if (shared.items.empty()) continue;
    sum += shared.items.front();
    shared.items.pop_front();
    --count;
    shared.changed.notify_all();
  }
}

}  // namespace

TEST_CASE("setting an event wakes all its waiters, even if it is reset at once") {
  run_alone([]() -> task<> {
    weft::event event;
    std::vector<weft::join_handle<>> waiters(50);
    for (auto& waiter : waiters) waiter = weft::spawn(event.wait());
    co_await settle();
    EXPECT(!event.is_set() && !waiters[0].done());
    event.set();
    EXPECT(event.is_set());
    event.reset();
    co_await join_all(waiters);
    const auto later = co_await attempt(with_timeout(0s, event.wait()));
    EXPECT(later.error() == errc::deadline);
  });
}

TEST_CASE("a wait_group waits for plain threads, and can be used again") {
  run_alone([]() -> task<> {
    weft::wait_group group;
    co_await group.wait();
    for (int round = 1; round <= 3; ++round) {
      std::vector<int> results(4);
      std::vector<std::jthread> threads;
      threads.reserve(results.size());
      group.add(results.size());
      for (int& result : results) {
        threads.emplace_back([&] {
          result = round;
          group.done();
        });
      }
      co_await group.wait();
      EXPECT(results == std::vector<int>(4, round) && group.count() == 0);
    }
  });
}

TEST_CASE("a wait_group refuses to go below zero") {
  weft::wait_group group(1);
  CHECK_THROWS_AS(group.add(static_cast<std::size_t>(-1)), std::logic_error);
  group.done();
  CHECK_THROWS_WITH(group.done(), weft_test::contains("more often than add"));
  CHECK(group.count() == 0);
}

TEST_CASE("notify_one wakes the longest waiter that is not cancelled, and notify_all the rest") {
  run_alone([]() -> task<> {
    monitor shared;
    shared.changed.notify_one();  // Not kept.
    std::vector<weft::join_handle<>> waiters;
    for (const char mark : {'a', 'b', 'c', 'd'})
      waiters.push_back(weft::spawn(note_notification(shared, mark)));
    co_await settle();
    waiters[0].cancel();
    shared.changed.notify_one();
    co_await settle();
    EXPECT(shared.log == "-b");
    shared.changed.notify_all();
    co_await join_all(waiters);
    EXPECT(shared.log == "-bcd");
  });
}

TEST_CASE("a cancelled condition wait holds the mutex again before it throws") {
  for (const bool notified : {false, true}) {
    run_alone([=]() -> task<> {
      monitor shared;
      auto waiter = weft::spawn(note_notification(shared, 'a'));
      co_await settle();
      auto held = co_await shared.mutex.lock();
      if (notified) shared.changed.notify_one();
      co_await settle();
      waiter.cancel();
      co_await settle();
      EXPECT(!waiter.done());
      held.unlock();
      co_await waiter;
      EXPECT(shared.log == (notified ? "a" : "-") && shared.mutex.try_lock());
    });
  }
}

TEST_CASE("a predicate that has become true beats the timeout") {
  run_alone([]() -> task<> {
    monitor shared;
    auto held = co_await shared.mutex.lock();
    int calls = 0;
    co_await with_timeout(100us, shared.changed.wait(held, [&] { return ++calls == 2; }));
    EXPECT(calls == 2 && !shared.mutex.try_lock());
  });
}

TEST_CASE("a predicate's exception reaches the waiter, who holds the mutex") {
  run_alone([]() -> task<> {
    monitor shared;
    auto held = co_await shared.mutex.lock();
    int calls = 0;
    const auto failing = [&] {
      if (++calls == 2) throw std::system_error(std::make_error_code(std::errc::io_error));
      return false;
    };
    auto notifier = weft::spawn(put_items(shared, 1));
    const auto ended = co_await attempt(shared.changed.wait(held, failing));
    EXPECT(ended.error() == std::errc::io_error && !shared.mutex.try_lock());
    co_await notifier;

    held.unlock();
    EXPECT(is_misuse([&] { return shared.changed.wait(held); }));
  });
}

TEST_CASE("a wait that is woken in vain at every turn can still time out or be cancelled") {
  for (const bool timed : {true, false}) {
    run_alone([=]() -> task<> {
      monitor shared;
      auto waiter = weft::spawn([&]() -> task<> {
        auto held = co_await shared.mutex.lock();
        const auto ended = co_await attempt(
            with_timeout(timed ? 2ms : 1h, shared.changed.wait(held, [] { return false; })));
        EXPECT(ended.error() == errc::deadline);
      });
      co_await settle();
      for (int round = 0; !waiter.done() && EXPECT(round < 1000); ++round) {
        std::this_thread::sleep_for(1ms);
        shared.changed.notify_all();
        if (!timed) waiter.cancel();
        co_await weft::yield();
      }
      const bool cancelled = co_await ends_cancelled(waiter);
      EXPECT(cancelled == !timed);
    });
  }
}

TEST_CASE("a bounded queue built on a condition variable loses no notification") {
  for (const weft::options& layout : all_layouts()) {
    monitor shared;
    long sum = 0;
    weft::run(layout, weft::when_all(put_items(shared, 500), put_items(shared, 500),
                                     take_items(shared, 500, true, sum),
                                     take_items(shared, 500, false, sum)));
    CHECK(sum == 500 * 501);
  }
}
