#include <pthread.h>

#include <csignal>
#include <memory>
#include <random>
#include <ranges>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::generator;

namespace {

generator<int> count_to(int last, counted /*held*/) {
  for (int number = 1; number <= last; ++number) {
    if (number % 3 == 0) co_await weft::yield();
    co_yield number;
  }
}

generator<int> relay(weft::channel<int> source, counted /*held*/) {
  for (;;) {
    const auto value = co_await source.recv();
    if (!value) throw std::runtime_error("source closed");
    co_yield *value;
  }
}

generator<std::unique_ptr<int>> boxed(generator<int> inner) {
  while (const auto item = co_await inner.next()) co_yield std::make_unique<int>(*item);
}

generator<int> pass_on(generator<int> inner) {
  while (const auto item = co_await inner.next()) co_yield *item;
}

generator<int> borrow(const weft::channel<int>& source) { co_yield *co_await source.recv(); }

generator<int> borrow(const weft::channel<int>& source, counted /*held*/) {
  co_yield *co_await source.recv();
}

generator<int> line_lengths(weft::buffered_reader& reader, counted /*held*/) {
  while (const auto line = co_await reader.read_line(80)) co_yield static_cast<int>(line->size());
}

generator<int> in_children(generator<int> inner) {
  const auto join = []() -> task<> { co_await weft::spawn(forever); };
  co_await weft::when_all(inner.next(), join);
  co_yield 0;
}

task<> time_out(generator<int>& items) {
  const auto item = co_await weft::attempt(weft::with_timeout(200us, items.next()));
  EXPECT(item.error() == weft::errc::deadline);
}

}  // namespace

TEST_CASE("a generator gives its items in order, through another, and then nothing") {
  std::atomic<int> alive = 0;
  weft::run(scattered(3), [&]() -> task<> {
    auto items = boxed(count_to(1000, counted(alive)));
    int last = 0;
    while (auto item = co_await items.next()) EXPECT(**item == ++last);
    const auto after = co_await items.next();
    EXPECT(last == 1000 && !after && alive == 0);
  });
}

TEST_CASE("a generator that is dropped unstarted or at a co_yield is gone at once") {
  std::atomic<int> alive = 0;
  static_cast<void>(count_to(5, counted(alive)));
  CHECK(alive == 0);
  auto items = boxed(count_to(5, counted(alive)));
  CHECK(**weft::run(items.next()) == 1);
  CHECK(**weft::run(items.next()) == 2);
  CHECK(alive == 1);
  items = {};
  CHECK(alive == 0);
  CHECK_THROWS_WITH(weft::run(items.next()), contains("moved from"));
}

TEST_CASE("a generator's exception is thrown once, after its items") {
  std::atomic<int> alive = 0;
  const weft::channel<int> source(1);
  source.try_send(1);
  source.close();
  weft::executor ex;
  auto items = relay(source, counted(alive));
  CHECK(ex.run(items.next()) == 1);
  CHECK_THROWS_WITH(ex.run(items.next()), "source closed");
  CHECK(!ex.run(items.next()));
}

TEST_CASE("timeouts on next lose no item") {
  std::atomic<int> alive = 0;
  const weft::channel<int> source;
  const auto produce = [&]() -> task<> {
    std::mt19937_64 random(seed());
    for (int value = 0; value < 300; ++value) {
      co_await weft::sleep(1us * (random() % 60));
      co_await source.send(value);
    }
  };
  const auto consume = [&]() -> task<> {
    auto items = relay(source, counted(alive));
    for (int expected = 0, round = 0; expected < 300; ++round) {
      const auto item =
          co_await weft::attempt(weft::with_timeout(1us * (round % 40), items.next()));
      if (item) EXPECT(*item == expected++);
    }
  };
  weft::run(scattered(2), weft::when_all(produce, consume));
  CHECK(alive == 0);
}

TEST_CASE("a generator that is still running is cancelled by a drop, and waited for by close") {
  std::atomic<int> alive = 0;
  const weft::channel<int> source;
  weft::run([&]() -> task<> {
    auto items = relay(source, counted(alive));
    co_await time_out(items);
    co_await items.close();
    EXPECT(alive == 0);
    const auto after = co_await items.next();
    EXPECT(!after);

    items = relay(source, counted(alive));
    co_await time_out(items);
    items = {};
    while (alive > 0) co_await weft::sleep(100us);
  });
}

TEST_CASE("an error that comes after a timeout is thrown by close, or else superseded") {
  const bool closes = GENERATE(false, true);
  std::atomic<int> alive = 0;
  std::atomic<int> reports = 0;
  const weft::channel<int> source;
  const auto count = [&](const weft::unhandled_error& report) {
    EXPECT(report.superseded);
    ++reports;
  };
  weft::run({.on_unhandled = count}, [&]() -> task<> {
    auto items = relay(source, counted(alive));
    co_await time_out(items);
    source.close();
    while (alive > 0) co_await weft::sleep(100us);
    if (!closes) co_return;
    const auto ending = co_await ending_of(items.close());
    EXPECT(ending == "source closed");
  });
  CHECK(reports == (closes ? 0 : 1));
}

TEST_CASE("cancelling a consumer ends the generator before what it borrows goes") {
  const bool timed_out_before = GENERATE(false, true);
  weft::run(scattered(2), [&]() -> task<> {
    auto source = std::make_unique<weft::channel<int>>();
    auto items = borrow(*source);
    if (timed_out_before) co_await time_out(items);
    const auto consume = [&]() -> task<> { co_await items.next(); };
    const auto ending = co_await weft::attempt(weft::with_timeout(5ms, consume));
    EXPECT(ending.error() == weft::errc::deadline);
    EXPECT(source->try_send(1) == weft::send_status::full);
    source.reset();
    co_await items.close();
  });
}

TEST_CASE("a generator that was cancelled does not pass for one that has ended") {
  std::atomic<int> alive = 0;
  weft::run({.workers = 1}, [&]() -> task<> {
    auto items = relay(weft::channel<int>(), counted(alive));
    co_await time_out(items);
    const auto consume = [&]() -> task<> { co_await items.next(); };
    const auto second_asker = [&]() -> task<> {
      const auto ending = co_await ending_of(items.next());
      EXPECT(ending.find("one task at a time") != std::string::npos);
    };
    co_await weft::race(consume, second_asker);
    const auto later = co_await weft::attempt(items.next());
    EXPECT(alive == 0 && later.error() == std::errc::operation_canceled);
  });
}

TEST_CASE("a timeout that unwinds past a generator ends it before its lender goes") {
  const unsigned workers = GENERATE(1U, 3U);
  const auto connection = [](unsigned number) -> task<> {
    std::atomic<int> alive = 0;
    const auto consume = [&]() -> task<> {
      auto ends = weft::unix_stream::pair();
      auto reader = std::make_unique<weft::buffered_reader>(ends.first);
      auto items = line_lengths(*reader, counted(alive));
      if (number % 2 == 0) items = pass_on(std::move(items));
      if (number % 3 == 0) items = in_children(std::move(items));
      co_await weft::with_timeout(100us * (number % 5), items.next());
    };
    const auto ending = co_await weft::attempt(consume);
    EXPECT(ending.error() == weft::errc::deadline && alive == 0);
  };
  weft::run(scattered(workers), weft::for_each(std::views::iota(0U, 60U), 20, connection));
}

TEST_CASE("a generator's destructor runs no other task, and keeps its exception to itself") {
  const bool grouped = GENERATE(false, true);
  int dropping = 0;
  int cleaned = 0;
  const auto clean_up = [&]() -> task<> {
    EXPECT(std::uncaught_exceptions() == 0 && !std::current_exception());
    co_await weft::checkpoint();
    co_await weft::when_all(weft::yield(), weft::sleep(1us));
    if (++cleaned > 1) co_return;
    const std::string dump = weft::this_executor().dump();
    EXPECT(dump.find("running") != dump.rfind("running"));  // This task, and the dropping one.
  };
  const auto linger = [&](weft::event& started) -> generator<int> {
    started.set();
    co_await weft::finally(forever(), clean_up);
    co_yield 0;
  };
  const auto consume = [&]() -> task<> {
    weft::event started;
    auto items = linger(started);
    co_await time_out(items);
    co_await started.wait();
    const at_scope_exit drop([&] {
      EXPECT(++dropping == 1);
      items = {};
      EXPECT(--dropping == 0 && std::uncaught_exceptions() == 1);
    });
    throw std::system_error(std::make_error_code(std::errc::io_error));
  };
  weft::executor ex(undisturbed(1));
  const weft::group other = grouped ? ex.make_group("other", 1) : weft::group();
  std::vector<weft::join_handle<>> all(100);
  for (std::size_t index = 0; index < all.size(); ++index)
    all[index] = ex.spawn({.group = index % 2 == 0 ? other : weft::group()}, consume);
  for (auto& each : all) CHECK_THROWS_AS(each.get(), std::system_error);
  CHECK(cleaned == 100);
}

TEST_CASE("two workers may each destroy a generator that is pinned to the other") {
  std::atomic<int> arrived = 0;
  const auto consume = [&](unsigned other) -> task<> {
    std::atomic<int> alive = 0;
    const weft::channel<int> source;
    auto items = pass_on(borrow(source, counted(alive)));
    co_await weft::run_on(other, time_out(items));
    for (++arrived; arrived < 2;) co_await weft::yield();
    for (++arrived; arrived < 4;) std::this_thread::yield();
    items = {};
    EXPECT(alive == 0);
  };
  weft::run(undisturbed(2, false),
            weft::when_all(weft::run_on(0, consume, 1U), weft::run_on(1, consume, 0U)));
}

TEST_CASE("the tasks of a worker that waits in a generator's destructor are rescued") {
  flag began;
  flag released;
  bool returned = false;
  const auto wait_for_release = [&] {
    began.set();
    released.block();
    returned = true;
  };
  const auto linger = [&]() -> generator<int> {
    co_await weft::blocking(wait_for_release);
    co_yield 0;
  };
  const auto consume = [&]() -> task<> {
    auto items = linger();
    co_await time_out(items);
    co_await began.wait();
    weft::spawn(set_flag(released)).detach();
    items = {};
    EXPECT(returned);
  };
  weft::run(undisturbed(2), weft::run_on(0, consume));
}

TEST_CASE("the time for which a worker was stopped does not count against a generator") {
  const auto child = run_in_child([] {
    static flag continued;
    std::signal(SIGUSR1, [](int /*number*/) {
      std::this_thread::sleep_for(1100ms);
      continued.set();
    });
    flag began;
    flag dropping;
    const auto stop = [&](pthread_t worker) {
      began.set();
      dropping.block();
      std::this_thread::sleep_for(5ms);
      ::pthread_kill(worker, SIGUSR1);
      continued.block();
      std::this_thread::sleep_for(5ms);
    };
    const auto linger = [&]() -> generator<int> {
      co_await weft::blocking(stop, ::pthread_self());
      co_yield 0;
    };
    weft::run(undisturbed(1), [&]() -> task<> {
      auto items = linger();
      co_await time_out(items);
      co_await began.wait();
      dropping.set();
    });
  });
  CHECK(child.succeeded());
  CHECK(child.errors.find("in the destructor") == std::string::npos);
}

TEST_CASE("a running generator may destroy itself") {
  std::atomic<int> alive = 0;
  weft::event go;
  generator<int> items;
  const auto vanish = [&](counted /*held*/) -> generator<int> {
    co_await go.wait();
    items = {};
    co_yield 0;
  };
  weft::run([&]() -> task<> {
    items = vanish(counted(alive));
    co_await time_out(items);
    go.set();
    while (alive > 0) co_await weft::sleep(100us);
  });
}

TEST_CASE("a timeout may unwind past a borrowing generator that finally closes") {
  const auto consume = []() -> task<> {
    const weft::channel<int> source;
    auto items = borrow(source);
    co_await weft::finally(weft::with_timeout(200us, items.next()), items.close());
  };
  CHECK(weft::run(scattered(2), weft::attempt(consume)).error() == weft::errc::deadline);
}

TEST_CASE("a plain thread that drops a running generator that borrows waits for its end") {
  std::atomic<int> alive = 0;
  const auto linger = [&]() -> generator<int> {
    const counted held(alive);
    co_await weft::finally(weft::sleep(1h), weft::sleep(2ms));
    co_yield 0;
  };
  weft::executor ex;
  auto items = linger();
  while (alive == 0) ex.run(time_out(items));
  items = {};
  CHECK(alive == 0);
}

TEST_CASE("generators serve shielded clean-up while the executor stops") {
  const bool began_before = GENERATE(false, true);
  std::atomic<int> alive = 0;
  int sum = 0;
  std::string ending;
  const weft::channel<int> source;
  weft::event waiting;
  auto relayed = pass_on(relay(source, counted(alive)));
  const auto refused = [&]() -> generator<int> {
    co_await source.send(0);
    co_yield 0;
  };
  const auto work = [&]() -> task<> {
    if (began_before) co_await time_out(relayed);
    waiting.set();
    co_await weft::sleep(1h);
  };
  const auto clean_up = [&]() -> task<> {
    const auto both = co_await weft::when_all(relayed.next(), source.send(100));
    sum = std::get<0>(both).value();
    auto counting = pass_on(count_to(4, counted(alive)));
    while (const auto item = co_await counting.next()) sum += *item;
    source.close();
    auto failing = refused();
    const auto failure = co_await weft::attempt(failing.next());
    ending = failure.error().message();
  };
  {
    weft::executor ex(scattered(2));
    ex.spawn(weft::finally(work, clean_up)).detach();
    ex.run(waiting.wait());
  }
  CHECK(sum == 110);
  CHECK(ending == "closed");
}

TEST_CASE("an executor that stops ends a generator that runs on, which does not pass for ended") {
  std::atomic<int> alive = 0;
  auto items = relay(weft::channel<int>(), counted(alive));
  weft::run(time_out(items));
  CHECK(alive == 0);
  CHECK_THROWS(weft::run(items.next()));
}

TEST_CASE("a generator runs with its asker's task-locals and pinning") {
  static const weft::task_local<unsigned> key;
  const auto observe = []() -> generator<unsigned> {
    for (;;) {
      co_await weft::yield();
      co_yield *key.get() + weft::this_worker();
    }
  };
  weft::executor ex(scattered(3));
  auto items = observe();
  for (unsigned round = 0; round < 30; ++round)
    CHECK(ex.run(weft::run_on(round % 3, key.with(round, items.next()))) == round + round % 3);
}
