#include <array>
#include <ranges>

#include "support/tasks.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::task;

using weft::run_on;

TEST_CASE("state that is sharded by worker needs no lock") {
  std::array<int, 3> shards{};
  const auto add = [&](unsigned shard) -> task<> {
    co_await weft::yield();
    EXPECT(weft::this_worker() == shard);
    ++shards[shard];
  };
  weft::run(scattered(3), weft::for_each(std::views::iota(0U, 300U), 16, [&](unsigned item) {
              return run_on(item % 3, weft::when_all(add(item % 3), add(item % 3)));
            }));
  CHECK(shards == std::array{200, 200, 200});
}

TEST_CASE("run_on nests, and a pinned caller stays where it was") {
  const auto where = []() -> task<unsigned> { co_return weft::this_worker(); };
  weft::run(scattered(2), run_on(1, [&]() -> task<> {
              const unsigned inner = co_await run_on(0, where);
              EXPECT(inner == 0 && weft::this_worker() == 1);
            }));
}

TEST_CASE("errors and timeouts cross workers, and a worker that cannot be used is refused") {
  weft::executor ex({.workers = 2});
  for (unsigned worker = 0; worker < 2; ++worker) {
    CHECK_THROWS_WITH(ex.run(run_on(worker, fail_with, "far")), "far");
    CHECK_THROWS_WITH(ex.run(weft::with_timeout(1ms, run_on(worker, forever))),
                      contains("deadline"));
  }
  CHECK_THROWS_WITH(ex.run(run_on(2, forever)), contains("no worker 2"));
  const weft::spawn_options confined{.group = ex.make_group("first only", 1, {0})};
  CHECK_THROWS_WITH(ex.run(confined, run_on(1, forever)), contains("may not run on worker 1"));
}
