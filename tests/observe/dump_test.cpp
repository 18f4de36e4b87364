// Needs the global scope, as it reads its own functions' names.

#include <atomic>
#include <random>
#include <vector>

#include "observe/observed.hpp"

using namespace weft_test;
using weft::task;

namespace {

constexpr int inner_line = __LINE__ + 1;
task<> inner(weft::channel<int> values) { co_await values.recv(); }
task<> middle(weft::channel<int> values) { co_await inner(values); }
task<> outer(weft::channel<int> values) { co_await weft::with_timeout(1h, middle, values); }

task<> nest(int depth) {
  if (depth == 0) co_await forever();
  co_await weft::with_timeout(1h, nest, depth - 1);
}

task<> recurse(int depth) {
  if (depth == 0) co_return co_await forever();
  co_await recurse(depth - 1);
}

constexpr int second_lock_line = __LINE__ + 1;
task<> lock_one(weft::mutex& lock) { auto held = co_await lock.lock(); }

task<> lock_both(weft::mutex& first, weft::mutex& second, weft::wait_group& all) {
  auto held = co_await first.lock();
  all.done();
  co_await all.wait();
  co_await weft::with_timeout(1h, lock_one(second));
}

task<int> fibonacci(int n) {
  if (n < 2) co_return n;
  const auto both = co_await weft::when_all(fibonacci(n - 1), fibonacci(n - 2));
  co_return std::get<0>(both) + std::get<1>(both);
}

task<> echo_byte(weft::mutex& lock) {
  auto ends = weft::unix_stream::pair();
  char byte[1];
  auto held = co_await lock.lock();
  co_await weft::when_all(ends.first.read(byte), ends.second.write_all("x"));
}

/// Makes and ends tasks of every kind, at random.
task<> churn(std::uint64_t seed, weft::mutex& lock, const flag& stop, std::atomic<int>& rounds) {
  std::mt19937_64 random(seed);
  const weft::channel<int> silent(0);
  for (; !stop; ++rounds) {
    const std::uint64_t choice = random() % 6;
    if (choice == 0) {
      const int sum = co_await fibonacci(9);
      EXPECT(sum == 34);
    } else if (choice == 1) {
      const auto body = [&](weft::scope& tasks) -> task<> {
        for (int count = 0; count < 200; ++count) tasks.spawn(after_a_yield, count);
        auto last = tasks.spawn(inner, silent);
        tasks.spawn({.name = "stopper"}, [&tasks]() -> task<> { co_return tasks.cancel(); });
        co_await last;
      };
      co_await weft::with_scope({.name = "a scope with a long name"}, body);
    } else if (choice == 2) {
      const auto ended = co_await weft::attempt(weft::with_timeout(20us, outer, silent));
      EXPECT(!ended);
    } else if (choice == 3) {
      co_await echo_byte(lock);
    } else if (choice == 4) {
      co_await ending_of(weft::when_all(fail_with("planned"), nest(3)));
    } else {
      weft::spawn({.name = "detached"}, at_once, 1).detach();
      co_await weft::select(silent.recv(), weft::sleep(10us));
    }
  }
}

}  // namespace

TEST_CASE("an executor without tasks has a dump of one line") {
  const weft::executor ex(quiet(2));
  CHECK(ex.dump() == "0 tasks on 2 workers: 0 running, 0 ready, 0 waiting\n");
}

TEST_CASE("a dump shows a chain of calls through a timeout as one stack") {
  weft::executor ex(quiet(2));
  const auto handle =
      ex.spawn({.name = "a \"b\"", .group = ex.make_group("web", 1)}, outer, weft::channel<int>(0));
  const std::string dump = dump_of_waiting(ex, 2);
  INFO(dump);
  CHECK(has(dump, R"(task "a \"b\"" in group "web", waiting: recv on channel 0x)"));
  const std::size_t first = dump.find(line(inner_line + 2) + "outer (times out in 3");
  const std::size_t second = dump.find(line(inner_line + 1) + "middle\n");
  const std::size_t third = dump.find(line(inner_line) + "inner\n");
  CHECK(first < second);
  CHECK(second < third);
  CHECK(third != std::string::npos);
}

TEST_CASE("tasks with the same stack are listed once, whatever their names and channels") {
  weft::executor ex(quiet(2));
  const auto handle = ex.spawn({.name = "server"}, weft::with_scope([](weft::scope& s) -> task<> {
                                 for (int count = 0; count < 3000; ++count) {
                                   const std::string name = "client " + std::to_string(count);
                                   s.spawn({.name = name}, outer, weft::channel<int>(0));
                                 }
                                 co_await forever();
                               }));
  const std::string dump = dump_of_waiting(ex, 6002);
  INFO(dump);
  CHECK(has(dump, "task \"server\", waiting: its scope"));
  CHECK(has(dump, "\n    3000 tasks \"client "));
  CHECK(std::count(dump.begin(), dump.end(), '\n') < 20);
}

TEST_CASE("a dump names the descriptor, the deadline and the task that are waited for") {
  weft::executor ex(quiet(1));
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  auto acceptor = ex.spawn(listener.accept());
  const auto sleeper = ex.spawn({.name = "sleeper"}, weft::sleep(100s));
  auto joiner = ex.spawn(sleeper.finished());
  const std::string dump = dump_of_waiting(ex, 3);
  INFO(dump);
  CHECK(has(dump, listener.local_address().to_string()));
  CHECK(has(dump, " s more"));
  CHECK(has(dump, "joining task \"sleeper\""));
  acceptor.cancel();
  joiner.cancel();
  CHECK(ended_by_cancellation(acceptor));
  CHECK(ended_by_cancellation(joiner));
}

TEST_CASE("a dump works while the only worker is stuck below a parent that has been cancelled") {
  flag stuck;
  flag released;
  weft::executor ex(quiet(1));
  constexpr int await_line = __LINE__ + 2;
  const auto hog = [&]() -> task<> {
    co_await weft::yield();
    stuck.set();
    released.block();
  };
  const auto parent = ex.spawn({.name = "parent"}, weft::with_timeout(1h, hog));
  stuck.block();
  const auto late = ex.spawn({.name = "late"}, at_once, 1);
  parent.cancel();
  const std::string dump = ex.dump();
  released.set();
  INFO(dump);
  CHECK(has(dump, "task \"parent\", cancelled, ready to run"));
  CHECK(has(dump, "task, running on worker 0"));
  CHECK(has(dump, line(await_line)));
  CHECK(has(dump, "task \"late\", not started"));
}

TEST_CASE("a task can dump its own executor") {
  const std::string dump = weft::run(quiet(1), []() -> task<std::string> {
    const auto self = []() -> task<std::string> { co_return weft::this_executor().dump(); };
    co_return std::get<0>(co_await weft::when_all(self, at_once(1)));
  });
  CHECK(has(dump, "3 tasks on 1 worker: 1 running, 1 ready, 1 waiting"));
}

TEST_CASE("deep nesting takes no stack to dump, and few lines") {
  weft::executor ex(quiet(2));
  const auto nested = ex.spawn(nest, 100'000);
  const auto called = ex.spawn(recurse, 5000);
  eventually([&] { return ex.stats().tasks_alive == 100'002; });
  const std::string dump = dump_of_waiting(ex, 100'002);
  CHECK(has(dump, "outer awaits are left out"));
  CHECK(has(dump, "in recurse, 1022 deep"));
  CHECK(has(dump, "in nest (times out in"));
  CHECK(dump.size() < 2000);
}

TEST_CASE("a ring of mutexes is named, through child tasks and beside other work") {
  const std::size_t size = GENERATE(1U, 2U, 5U);
  std::vector<weft::mutex> locks(size);
  weft::wait_group all;
  all.add(size);
  weft::executor ex(quiet(2));
  for (std::size_t index = 0; index < size; ++index) {
    const std::string name = "t" + std::to_string(index);
    ex.spawn({.name = name}, lock_both(locks[index], locks[(index + 1) % size], all)).detach();
  }
  const std::string dump = dump_of_waiting(ex, static_cast<int>(2 * size));
  INFO(dump);
  CHECK(has(dump, "a cycle of mutexes:\n"));
  CHECK(dump.find("a cycle of") == dump.rfind("a cycle of"));
  CHECK(has(dump, "task \"t0\" waits to lock mutex 0x"));
  CHECK(has(dump, (size == 1 ? "held by itself\n" : "held by task \"t1\"\n")));
  CHECK(has(dump, line(second_lock_line)));
}

TEST_CASE("a queue for a mutex is no cycle, even if its holder has ended") {
  weft::mutex lock;
  weft::executor ex(quiet(2));
  const auto held = ex.run(lock.lock());
  for (int count = 0; count < 5; ++count) ex.spawn(lock_one(lock)).detach();
  CHECK(!has(dump_of_waiting(ex, 5), "cycle of"));
}

TEST_CASE("a handle that outlives its scope does not use the scope's name") {
  weft::join_handle<> child;
  weft::executor ex(quiet(1));
  ex.run(weft::with_scope({.name = "a name that is too long to be kept inline"},
                          [&](weft::scope& tasks) -> task<> {
                            child = tasks.spawn(forever);
                            co_return tasks.cancel();
                          }));
  ex.run(at_once, 1);
  CHECK_THROWS_WITH(child.get(), contains("joining task (last await"));
}

TEST_CASE("dumps from threads and tasks see every lasting task while others come and go") {
  weft::options chosen = quiet(3);
  chosen.knobs.scatter = GENERATE(false, true);
  flag stop;
  weft::mutex lock;
  std::atomic<int> rounds = 0;
  weft::executor ex(chosen);
  const weft::group side = ex.make_group("side", 1);
  for (int count = 0; count < 300; ++count)
    ex.spawn({.name = "lasting"}, outer, weft::channel<int>(0)).detach();
  dump_of_waiting(ex, 600);

  std::vector<weft::join_handle<>> load(6);
  for (std::uint64_t index = 0; index < load.size(); ++index)
    load[index] = ex.spawn({.group = index == 0 ? side : weft::group()},
                           churn(seed() + index, lock, stop, rounds));
  const auto look = [&] {
    EXPECT(has(ex.dump(), "300 tasks \"lasting\", waiting: recv on channel"));
    EXPECT(ex.stats().groups[0].tasks_alive >= 600);
  };
  load.push_back(ex.spawn([&]() -> task<> {
    while (!stop) {
      look();
      co_await weft::sleep(5ms);
    }
  }));
  const auto wanted = static_cast<int>(number_from_environment("WEFT_DUMP_ROUNDS", 200));
  for (int dumps = 0; dumps < 30 || rounds < wanted; ++dumps) look();
  stop.set();
  for (auto& each : load) each.get();
  dump_of_waiting(ex, 600);
}
