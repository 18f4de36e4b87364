#include <atomic>
#include <random>

#include "common.hpp"

using namespace sync_test;

namespace {

template <class Mutex>
task<> note_under(Mutex& mutex, std::string& log, char mark) {
  const auto held = co_await mutex.lock();
  log += mark;
}

task<> read_until(weft::shared_mutex& mutex, weft::event& leave, std::string& log, char mark) {
  const auto held = co_await mutex.lock_shared();
  log += mark;
  co_await leave.wait();
}

template <class Mutex>
concept can_be_unlocked = requires(Mutex mutex) { mutex.unlock(); };
static_assert(!can_be_unlocked<weft::mutex> && !can_be_unlocked<weft::shared_mutex>);

/// Plain data under each kind of lock, so that ThreadSanitizer checks the exclusion too.
struct guarded {
  weft::mutex mutex;
  weft::shared_mutex shared;
  weft::semaphore permits{3};
  long under_mutex = 0;
  long under_shared = 0;
  std::atomic<long> locks{0};
  std::atomic<long> writes{0};
  std::atomic<std::size_t> permits_out{0};
};

task<> increment_slowly(long& value, std::atomic<long>& count) {
  const long before = value;
  co_await weft::yield();
  value = before + 1;
  count.fetch_add(1, std::memory_order_relaxed);
}

task<> use_a_lock(guarded& data, std::uint64_t choice) {
  const auto patience = std::chrono::microseconds(choice / 8 % 40);
  if (choice % 8 < 2) {
    const auto held = co_await data.mutex.lock();
    co_await increment_slowly(data.under_mutex, data.locks);
  } else if (choice % 8 == 2) {
    const auto held = co_await attempt(with_timeout(patience, data.mutex.lock()));
    if (held) co_await increment_slowly(data.under_mutex, data.locks);
  } else if (choice % 8 == 3) {
    const auto won =
        co_await weft::select(data.mutex.lock(), data.shared.lock(), weft::sleep(patience));
    if (won.index() == 0) co_await increment_slowly(data.under_mutex, data.locks);
    if (won.index() == 1) co_await increment_slowly(data.under_shared, data.writes);
  } else if (choice % 8 == 4) {
    const auto held = co_await data.shared.lock();
    co_await increment_slowly(data.under_shared, data.writes);
  } else if (choice % 8 == 5) {
    const auto held = co_await data.shared.lock_shared();
    const long before = data.under_shared;
    co_await weft::yield();
    EXPECT(data.under_shared == before);
  } else {
    const auto permit = co_await data.permits.acquire(1 + choice / 8 % 3);
    EXPECT(data.permits_out.fetch_add(permit.count(), std::memory_order_relaxed) <=
           3 - permit.count());
    data.permits_out.fetch_sub(permit.count(), std::memory_order_relaxed);
    co_await weft::yield();
  }
}

task<> use_locks(guarded& data, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (int step = 0; step < 300; ++step) {
    const auto limit = random() % 4 == 0 ? std::chrono::microseconds(random() % 30) : 1h;
    const auto ended = co_await attempt(with_timeout(limit, use_a_lock(data, random())));
    EXPECT(ended || ended.error() == errc::deadline);
  }
}

}  // namespace

TEST_CASE("a mutex serves its waiters in order, and its guard unlocks once") {
  run_alone([]() -> task<> {
    weft::mutex mutex;
    std::string log;
    auto first = co_await mutex.lock();
    EXPECT(!mutex.try_lock());
    std::vector<weft::join_handle<>> waiters;
    for (const char mark : {'a', 'b', 'c'})
      waiters.push_back(weft::spawn(note_under(mutex, log, mark)));
    co_await settle();

    weft::mutex::guard second = std::move(first);
    EXPECT(second.owns_lock() && log.empty());
    second.unlock();
    EXPECT(!second && is_misuse([&] { second.unlock(); }));
    co_await join_all(waiters);
    EXPECT(log == "abc" && mutex.try_lock());
  });
}

TEST_CASE("a running task overtakes a mutex's waiter until that has waited a millisecond") {
  run_alone([]() -> task<> {
    weft::mutex mutex;
    std::string log;
    auto held = mutex.try_lock();
    auto waiter = weft::spawn(note_under(mutex, log, 'w'));
    co_await settle();

    // The test decides how much time passes, between two awaits.
    weft::detail::nanoseconds time = 0;
    weft::detail::virtual_time = &time;
    held.reset();
    held = mutex.try_lock();
    weft::detail::virtual_time = nullptr;
    EXPECT(held);

    co_await weft::sleep(2ms);
    co_await settle();
    held.reset();
    EXPECT(!mutex.try_lock() && log.empty());
    co_await waiter;
    EXPECT(log == "w");
  });
}

TEST_CASE("a task that locks again at once does not starve a mutex's waiter") {
  for (const unsigned workers : {1U, 2U}) {
    weft::run(on(workers), []() -> task<> {
      weft::mutex mutex;
      std::string log;
      auto held = co_await mutex.lock();
      auto waiter = weft::spawn(note_under(mutex, log, 'w'));
      while (log.empty()) {
        co_await weft::yield();
        held.unlock();
        held = co_await mutex.lock();
      }
      held.unlock();
      co_await waiter;
      EXPECT(log == "w");
    });
  }
}

TEST_CASE("a mutex's waiter that is cancelled around its wake passes the turn on") {
  for (const bool cancel_first : {true, false}) {
    run_alone([=]() -> task<> {
      weft::mutex mutex;
      std::string log;
      auto held = co_await mutex.lock();
      auto first = weft::spawn(note_under(mutex, log, 'a'));
      auto second = weft::spawn(note_under(mutex, log, 'b'));
      co_await settle();

      const weft::detail::nanoseconds time = 0;  // So that it is woken to try, not handed the lock.
      if (cancel_first) first.cancel();
      weft::detail::virtual_time = &time;
      held.unlock();
      weft::detail::virtual_time = nullptr;
      first.cancel();

      co_await second;
      const bool cancelled = co_await ends_cancelled(first);
      EXPECT(cancelled && log == "b");
    });
  }
}

TEST_CASE("a wait for a lock names the task that holds it") {
  run_alone([]() -> task<> {
    weft::mutex mutex;
    weft::shared_mutex shared;
    weft::event event;
    EXPECT(mutex.lock().awaited_task() == nullptr && event.wait().awaited_task() == nullptr);
    {
      const auto held = co_await mutex.lock();
      const auto writing = co_await shared.lock();
      const weft::detail::task_block* self = weft::detail::current_task();
      EXPECT(attempt(with_timeout(1s, mutex.lock())).awaited_task() == self);
      EXPECT(shared.lock_shared().awaited_task() == self);
    }
    EXPECT(mutex.lock().awaited_task() == nullptr && shared.lock().awaited_task() == nullptr);
    EXPECT(mutex.lock().describe() == fmt::format("lock mutex {}", static_cast<void*>(&mutex)));
  });
}

TEST_CASE("readers share a shared_mutex, but later ones wait behind a writer") {
  run_alone([]() -> task<> {
    weft::shared_mutex mutex;
    weft::event leave;
    std::string log;
    std::vector<weft::join_handle<>> tasks;
    tasks.push_back(weft::spawn(read_until(mutex, leave, log, 'a')));
    co_await settle();  // Or a tick could make the first reader yield to the second.
    tasks.push_back(weft::spawn(read_until(mutex, leave, log, 'b')));
    co_await settle();
    EXPECT(log == "ab" && mutex.try_lock_shared() && !mutex.try_lock());

    tasks.push_back(weft::spawn(note_under(mutex, log, 'W')));
    tasks.push_back(weft::spawn(read_until(mutex, leave, log, 'c')));
    co_await settle();
    EXPECT(log == "ab" && !mutex.try_lock_shared());
    leave.set();
    co_await join_all(tasks);
    EXPECT(log == "abWc" && mutex.try_lock());
  });
}

TEST_CASE("a writer that gives up lets the readers behind it in") {
  run_alone([]() -> task<> {
    weft::shared_mutex mutex;
    weft::event leave(true);
    std::string log;
    const auto reading = co_await mutex.lock_shared();
    auto writer = weft::spawn(note_under(mutex, log, 'W'));
    auto reader = weft::spawn(read_until(mutex, leave, log, 'r'));
    co_await settle();
    writer.cancel();
    co_await reader;
    const bool cancelled = co_await ends_cancelled(writer);
    EXPECT(cancelled && log == "r");
  });
}

TEST_CASE("locks exclude, and end up free, under random timeouts, selects and cancels") {
  std::uint64_t seed = weft_test::seed();
  for (const weft::options& layout : all_layouts()) {
    guarded data;
    weft::executor first(layout);
    weft::executor second(on(1));
    std::vector<weft::join_handle<>> users(8);
    for (std::size_t index = 0; index < users.size(); ++index)
      users[index] = (index < 6 ? first : second).spawn(use_locks(data, ++seed));
    first.run(join_all(users));

    CHECK(data.under_mutex == data.locks);
    CHECK(data.under_shared == data.writes);
    CHECK(data.permits.available() == 3);
    CHECK((data.mutex.try_lock() && data.shared.try_lock()));
  }
}
