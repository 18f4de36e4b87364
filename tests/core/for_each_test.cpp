#include <iterator>
#include <memory>
#include <random>
#include <ranges>
#include <sstream>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::for_each;

TEST_CASE("for_each runs every item once, and never more at a time than the limit") {
  std::mt19937_64 random(seed());
  weft::executor ex(scattered(3));
  for (int round = 0; round < 30; ++round) {
    std::vector<int> visits(random() % 200);
    const int limit = 1 + static_cast<int>(random() % 20);
    std::atomic<int> running = 0;
    ex.run(for_each(visits, limit, [&](int& item) -> task<> {
      const counted held(running);
      EXPECT(running <= limit);
      co_await weft::yield();
      ++item;
    }));
    CHECK(visits == std::vector<int>(visits.size(), 1));
  }
}

TEST_CASE("for_each runs as many at a time as the limit allows, even a huge one") {
  const std::size_t limit = GENERATE(std::size_t{50}, SIZE_MAX);
  std::atomic<int> arrived = 0;
  weft::run(for_each(std::views::iota(0, 50), limit, [&](int /*item*/) -> task<> {
    ++arrived;
    while (arrived < 50) co_await weft::yield();
  }));
  CHECK(arrived == 50);
}

TEST_CASE("an endless range is taken only as it is needed, until an item fails") {
  std::atomic<int> alive = 0;
  const auto items = std::views::iota(0) | std::views::transform([&](int number) {
                       return std::pair(number, counted(alive));
                     });
  const auto work = [&](const std::pair<int, counted>& item) -> task<> {
    EXPECT(alive < 20);
    if (item.first == 3) co_await forever();
    if (item.first == 100'000) throw std::runtime_error("enough");
  };
  CHECK_THROWS_WITH(weft::run(for_each(items, 4, work)), "enough");
  CHECK(alive == 0);
}

TEST_CASE("a reference parameter of for_each never dangles") {
  const std::string word(40, 'w');
  std::atomic<int> seen = 0;
  const auto check = [&](const std::string& item) -> task<> {
    co_await weft::yield();
    if (item.starts_with(word)) seen += item.back() - '0';
  };
  const std::string one = word + "1";
  const std::string two = word + "2";
  std::istringstream text(one + " " + two);
  weft::executor ex({.workers = 1});
  ex.run(for_each(std::views::istream<std::string>(text), 2, check));
  ex.run(for_each(std::vector{one.c_str(), two.c_str()}, 2, check));
  ex.run(for_each(std::vector{one, two}, 2, [&](const auto& item) { return check(item); }));
  CHECK(seen == 9);
}

TEST_CASE(
    "for_each copies from a borrowed range and moves from its own, for a by-value parameter") {
  std::atomic<int> sum = 0;
  const std::vector<std::string> words(3, "word");
  std::vector<std::unique_ptr<int>> boxes;
  boxes.push_back(std::make_unique<int>(100));
  const auto measure = [&](std::string word) -> task<int> { co_return sum += word == "word"; };
  const auto open = [&](std::unique_ptr<int> box) -> task<int> { co_return sum += *box; };
  weft::run([&]() -> task<> {
    co_await for_each(words, 2, measure);
    co_await for_each(std::move(boxes), 2, open);
  });
  CHECK(sum == 103);
}

TEST_CASE("a timeout stops for_each, and its items see the deadline") {
  std::atomic<int> started = 0;
  const auto work = [&](int /*item*/) -> task<> {
    EXPECT(weft::this_deadline() && ++started <= 3);
    co_await forever();
  };
  CHECK_THROWS_WITH(weft::run(weft::with_timeout(2ms, for_each(std::views::iota(0), 3, work))),
                    contains("deadline"));
}

TEST_CASE("for_each passes on an iterator's exception, and refuses a limit below one") {
  const auto broken = std::views::iota(0) | std::views::transform([](int number) {
                        return number < 9 ? number : throw std::runtime_error("iterator");
                      });
  CHECK_THROWS_WITH(weft::run(for_each(broken, 4, after_a_yield)), "iterator");
  CHECK_THROWS_AS(for_each(broken, 0, after_a_yield), std::invalid_argument);
  CHECK_THROWS_AS(for_each(broken, -1, after_a_yield), std::invalid_argument);
}
