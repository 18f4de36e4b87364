#include <algorithm>
#include <memory>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

struct census {
  int alive = 0;
  int peak = 0;
};

task<int> count_leaves(int depth, census* frames) {
  if (frames != nullptr) frames->peak = std::max(frames->peak, ++frames->alive);
  int leaves = 1;
  if (depth > 0) {
    const auto halves =
        co_await weft::when_all(count_leaves(depth - 1, frames), count_leaves(depth - 1, frames));
    leaves = std::get<0>(halves) + std::get<1>(halves);
  }
  if (frames != nullptr) --frames->alive;
  co_return leaves;
}

/// A random tree of every kind of child, some of which fail or time out.
task<> grow_tree(std::uint64_t from, int depth, counted mark) {
  std::minstd_rand random(static_cast<std::uint32_t>(from));
  random.discard(1);
  const auto branch = [&] { return grow_tree(random(), depth - 1, mark); };
  const auto pause = std::chrono::microseconds(random() % 200);
  const auto kind = depth == 0 ? random() % 3 : 3 + random() % 4;
  if (kind == 0) co_await weft::yield();
  if (kind == 1) co_await weft::sleep(pause);
  if (kind == 2 && random() % 8 == 0) co_await fail_with("leaf");
  if (kind == 3) co_await weft::when_all(branch(), branch(), branch());
  if (kind == 4) co_await weft::with_timeout(pause * 10, branch());
  if (kind == 5) co_await ending_of(weft::when_all(branch(), weft::spawn(branch())));
  if (kind == 6) {
    co_await weft::with_scope([&](weft::scope& s) -> task<> {
      s.spawn(branch());
      s.spawn(branch());
      co_await weft::sleep(pause);
      if (random() % 2 == 0) s.cancel();
    });
  }
}

}  // namespace

TEST_CASE("when_all gives a tuple in order, for every kind of work") {
  int target = 0;
  weft::run([&]() -> task<> {
    const auto lend = [&]() -> task<int&> { co_return target; };
    const auto own = []() -> task<std::unique_ptr<int>> { co_return std::make_unique<int>(2); };
    auto all = co_await weft::when_all(after_a_yield(1), own, weft::sleep(1us), lend,
                                       weft::spawn(at_once, 3));
    static_assert(std::is_same_v<decltype(all),
                                 std::tuple<int, std::unique_ptr<int>, std::monostate, int&, int>>);
    EXPECT(std::get<0>(all) == 1 && *std::get<1>(all) == 2 && &std::get<3>(all) == &target);
    EXPECT(std::get<4>(all) == 3);
    co_await weft::when_all();
  });
}

TEST_CASE("when_all of a range gives a vector in order") {
  const int count = GENERATE(0, 1, 1000);
  std::vector<task<int>> tasks;
  std::vector<int> expected;
  for (int index = 0; index < count; ++index) {
    tasks.push_back(index % 3 == 0 ? after_a_yield(index) : at_once(index));
    expected.push_back(index);
  }
  weft::executor ex(scattered(3));
  CHECK(ex.run(weft::when_all(tasks)) == expected);
  CHECK(ex.run(weft::when_all(expected | std::views::transform(at_once))) == expected);
}

TEST_CASE("the children of when_all run at the same time, and start in order") {
  std::string log;
  const weft::channel<char> meeting;
  const auto give = [&]() -> task<> {
    log += 'a';
    co_await meeting.send('c');
  };
  const auto take = [&]() -> task<> {
    log += 'b';
    const auto letter = co_await meeting.recv();
    log += *letter;
  };
  weft::run({.workers = 1}, weft::when_all(give, take));
  CHECK(log == "abc");
}

TEST_CASE("an exception in when_all cancels the rest, and is thrown after their end") {
  std::atomic<int> alive = 0;
  weft::run([&]() -> task<> {
    std::vector<task<>> tasks(50);
    for (task<>& each : tasks) each = forever_with(counted(alive));
    tasks[20] = fail_with("one of many");
    const std::string ending = co_await ending_of(weft::when_all(tasks));
    EXPECT(ending == "one of many" && alive == 0);
  });
}

TEST_CASE("a producer's failure is what when_all throws, not its consumer's broken channel") {
  const weft::channel<int> numbers(1);
  const auto produce = [](weft::sender<int> out) -> task<> {
    co_await out.send(1);
    co_await fail_with("producer");
  };
  const auto consume = [&]() -> task<> {
    for (bool open = true; open;) open = (co_await numbers.recv()).has_value();
  };
  CHECK_THROWS_WITH(weft::run(weft::when_all(consume(), produce(numbers.sender()))), "producer");
}

TEST_CASE("recursion through when_all needs memory by depth, not by task count") {
  census frames;
  CHECK(weft::run({.workers = 1}, count_leaves(14, &frames)) == 1 << 14);
  CHECK(frames.peak < 1 << 11);
  CHECK(weft::run(scattered(4), count_leaves(11, nullptr)) == 1 << 11);
}

TEST_CASE("random trees of tasks end and leak nothing, whatever fails or is cancelled") {
  std::atomic<int> alive = 0;
  {
    weft::options chosen = scattered(3);
    chosen.on_unhandled = [](const weft::unhandled_error&) {};
    weft::executor ex(chosen);
    std::mt19937_64 random(seed());
    std::vector<weft::join_handle<std::string>> trees(100);
    for (auto& tree : trees) tree = ex.spawn(ending_of(grow_tree(random(), 5, counted(alive))));
    for (auto& tree : trees) {
      const bool cancels = random() % 4 == 0;
      if (cancels) tree.cancel();
      const std::string ending = tree.get();
      CHECK((cancels || ending != "cancelled"));
    }
  }
  CHECK(alive == 0);
}

TEST_CASE("when_all leaves the caller's callables as they were") {
  std::vector<std::function<task<int>()>> jobs{[] { return at_once(1); }};
  CHECK(weft::run(weft::when_all(jobs)) == std::vector{1});
  CHECK(weft::run(weft::when_all(jobs)) == std::vector{1});
}
