#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

namespace {

std::string long_text() { return std::string(100, 'x'); }

task<std::string> copy_of(const std::string& text) {
  co_await weft::yield();
  co_return text;
}

task<std::string> copy_of_view(std::string_view text) {
  co_return co_await copy_of(std::string(text));
}

task<> increment(int& number) {
  ++number;
  co_return;
}

struct account {
  int balance = 0;
  task<int> deposit(int amount) { co_return balance += amount; }
};

struct qualified {
  task<std::string> plain(const std::string& text) & { return copy_of(text); }
  task<std::string> last(const std::string& text) && { return copy_of(text); }
  task<std::string> operator()(const std::string& text) const& noexcept { return copy_of(text); }
};

struct tree_node {
  tree_node(const tree_node* its_parent = nullptr) : parent(its_parent) {}
  task<const void*> identity() const { co_return this; }
  const tree_node* parent;
};

/// Runs a task only after `spawn_it`, and all of its temporaries and locals, have gone.
template <class Spawn>
auto run_later(Spawn spawn_it) {
  weft::executor ex({.workers = 1});
  flag released;
  auto gate = ex.spawn([&]() -> task<> { co_return released.block(); });
  auto handle = spawn_it(ex);
  released.set();
  return handle.get();
}

}  // namespace

TEST_CASE("a temporary lambda's captures live as long as its task") {
  CHECK(run_later([](weft::executor& ex) {
          return ex.spawn([text = long_text()]() -> task<std::string> {
            co_await weft::sleep(100us);
            co_return text;
          });
        }) == long_text());
}

TEST_CASE("no reference or view parameter dangles") {
  CHECK(run_later([](auto& ex) { return ex.spawn(copy_of, long_text()); }) == long_text());
  CHECK(run_later([](auto& ex) { return ex.spawn(copy_of, long_text().c_str()); }) == long_text());
  CHECK(run_later([](auto& ex) { return ex.spawn(copy_of_view, long_text()); }) == long_text());
  CHECK(run_later([](auto& ex) {
          return ex.spawn([](const std::string_view& text) { return copy_of_view(text); },
                          long_text());
        }) == long_text());
  CHECK(run_later([](auto& ex) {
          return ex.spawn([](const auto& text) { return copy_of(text); }, long_text());
        }) == long_text());
  CHECK(run_later([](auto& ex) {
          const auto sum = [](std::span<int> numbers) -> task<int> {
            co_return std::accumulate(numbers.begin(), numbers.end(), 0);
          };
          return ex.spawn(sum, std::vector{1, 2, 3});
        }) == 6);
}

TEST_CASE("a converted argument is kept for a qualified member and for a lent callable") {
  weft::executor ex({.workers = 1});
  const std::string text = long_text();
  qualified object;
  CHECK(ex.run(&qualified::plain, object, text.c_str()) == text);
  CHECK(ex.run(&qualified::last, object, text.c_str()) == text);
  CHECK(ex.run(object, text.c_str()) == text);
  CHECK(ex.run(std::ref(object), text.c_str()) == text);
  CHECK(ex.run(std::ref(copy_of), text.c_str()) == text);

  const auto check = [&](const std::string& item) -> task<> {
    co_await weft::yield();
    EXPECT(item == text);
  };
  ex.run(weft::for_each(std::vector<const char*>(3, text.c_str()), 2, std::ref(check)));
}

TEST_CASE("what is lent to a reference of another type is converted and kept") {
  weft::executor ex({.workers = 1});
  const std::string text = long_text();
  const char* const characters = text.c_str();
  CHECK(ex.run(copy_of, std::ref(characters)) == text);
  const auto address_of = [](const std::string_view& view) -> task<const char*> {
    co_await weft::yield();
    co_return view.data();
  };
  CHECK(ex.run(address_of, std::ref(text)) == characters);
}

TEST_CASE("what is lent through a conversion to a reference is not copied") {
  struct holder {
    operator const std::string&() const { return text; }
    std::string text;
  };
  const auto address_of = [](const std::string& text) -> task<const void*> { co_return &text; };
  const holder lent;
  CHECK(weft::run(address_of, std::ref(lent)) == &lent.text);
}

TEST_CASE("a member function runs on the object that is pointed to, even if the pointer converts") {
  const tree_node node;
  CHECK(weft::run(&tree_node::identity, &node) == &node);
}

TEST_CASE("an argument is copied unless it is lent with std::ref") {
  weft::executor ex({.workers = 1});
  int number = 0;
  ex.run(increment, number);
  CHECK(number == 0);
  ex.run(increment, std::ref(number));
  ex.run([](auto& lent) { return increment(lent); }, std::ref(number));
  CHECK(number == 2);
}

TEST_CASE("work may be move-only, mutable, a member function or an operation") {
  weft::executor ex({.workers = 1});
  const auto open = [](std::unique_ptr<int> box) -> task<int> { co_return *box; };
  CHECK(ex.run(open, std::make_unique<int>(1)) == 1);
  CHECK(ex.run([box = std::make_unique<int>(1)]() mutable -> task<int> { co_return ++*box; }) == 2);
  CHECK(ex.run(std::function<task<int>(int)>(at_once), 3) == 3);

  const auto shared = std::make_shared<account>();
  CHECK(ex.run(&account::deposit, shared, 4) == 4);
  CHECK(ex.run(&account::deposit, shared.get(), 1) == 5);

  CHECK(std::get<1>(ex.run(weft::when_all(at_once(5), at_once(6)))) == 6);
  CHECK(ex.run([] { return weft::with_timeout(1h, at_once, 7); }) == 7);
}

TEST_CASE("a callable runs as part of its task, and what it throws is the task's") {
  weft::executor ex({.workers = 1});
  CHECK(ex.run([] { return at_once(static_cast<int>(weft::this_worker())); }) == 0);
  auto handle = ex.spawn([]() -> task<> { throw std::runtime_error("no coroutine"); });
  CHECK_THROWS_WITH(handle.get(), "no coroutine");
}

TEST_CASE("the callable and its arguments are gone when the result is seen") {
  std::atomic<int> alive = 0;
  weft::executor ex;
  auto handle = ex.spawn([held = counted(alive)](const counted&) { return after_a_yield(1); },
                         counted(alive));
  CHECK(handle.get() == 1);
  CHECK(alive == 0);
}

TEST_CASE("what goes into an awaited call is destroyed exactly once") {
  struct message {
    counted part;
    std::string text;
  };
  std::atomic<int> alive = 0;
  weft::run([&]() -> task<> {
    const auto read = [](message given) -> task<std::size_t> { co_return given.text.size(); };
    auto owning = [part = counted(alive), text = long_text()] { return copy_of(text); };
    message named{counted(alive), long_text()};

    const auto copied = co_await weft::with_timeout(1h, read, named);
    const auto moved = co_await weft::attempt(read, weft::move(named));
    const auto first = co_await weft::when_all(owning);
    const auto second = co_await weft::when_all(weft::move(owning));
    EXPECT(copied == 100 && *moved == 100 && first == second);

    const auto timed_out =
        co_await weft::attempt(weft::with_timeout(0s, forever_with, counted(alive)));
    EXPECT(!timed_out && alive == 2);
  });
  CHECK(alive == 0);
}
