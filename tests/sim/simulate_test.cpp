#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>
#include <thread>

#include "sim/common.hpp"

using namespace std::chrono_literals;
using namespace weft;
using weft_test::contains;
using weft_test::thrown_by;

namespace {

/// Sets or removes WEFT_SEED for a while.
class seed_variable {
 public:
  explicit seed_variable(const std::string& value) { ::setenv("WEFT_SEED", value.c_str(), 1); }
  ~seed_variable() {
    before_.empty() ? ::unsetenv("WEFT_SEED") : ::setenv("WEFT_SEED", before_.c_str(), 1);
  }

 private:
  std::string before_ = detail::environment_text("WEFT_SEED");
};

task<> note(std::string& log, char letter) {
  log += letter;
  co_return;
}

template <class Work>
std::set<std::string> outcomes_on_one_worker(Work work) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 200; ++seed)
    seen.insert(simulate({.seed = seed, .workers = 1}, work));
  return seen;
}

task<> wait_for_ever(std::shared_ptr<int> /*kept*/) {
  const channel<int> silent(0);
  co_await silent.recv();
}

/// There is an await between the read and the write, but it never has to wait.
task<> lose_an_update() {
  int total = 0;
  const channel<int> log(unbounded);
  const auto add = [&]() -> task<> {
    const int seen = total;
    co_await log.send(seen);
    total = seen + 1;
  };
  co_await when_all(add(), add());
  if (total != 2) throw std::runtime_error("an update was lost");
}

/// Each level times out at the same instant, and so destroys the next while that runs.
generator<int> nested_reads(unix_stream& stream, std::string& log, int depth) {
  if (depth == 0) {
    char byte[1];
    co_await finally(stream.read(byte), note(log, '.'));
  } else {
    auto inner = nested_reads(stream, log, depth - 1);
    static_cast<void>(co_await attempt(with_timeout(1s, inner.next())));
    inner = {};
    co_await sleep(1h);
  }
  co_yield 0;
}

}  // namespace

TEST_CASE("generators that are destroyed while they run end first, the same way each time") {
  const auto log_of = [](std::uint64_t seed) {
    std::string log;
    const auto consume = [&](char letter) -> task<> {
      auto ends = unix_stream::pair();
      auto items = nested_reads(ends.first, log, 2);
      static_cast<void>(co_await attempt(with_timeout(1s, items.next())));
      items = {};
      log += letter;
    };
    simulate({.seed = seed}, when_all(consume('a'), consume('b'), consume('c')));
    return log;
  };
  explore(40, [&](std::uint64_t seed) {
    const std::string log = log_of(seed);
    return log.size() == 6 && log.front() == '.' && log.back() != '.' && log == log_of(seed);
  });
}

TEST_CASE("a generator's destructor lets other tasks run when its clean-up depends on them") {
  const bool is_answered = GENERATE(true, false);
  const auto child = weft_test::run_in_child([&] {
    event answer;
    const auto linger = [&]() -> generator<int> {
      co_await finally(sleep(1h), answer.wait());
      co_yield 0;
    };
    const auto respond = [&]() -> task<> {
      co_await sleep(2ms);
      if (is_answered) answer.set();
    };
    const auto consume = [&]() -> task<> {
      auto items = linger();
      static_cast<void>(co_await attempt(with_timeout(1ms, items.next())));
    };
    try {
      simulate({.workers = 1}, when_all(consume, respond));
    } catch (const sim_deadlock& failure) {
      std::fputs(failure.what(), stderr);
    }
  });
  CHECK(child.succeeded());
  CHECK_THAT(child.errors, contains("other tasks now run inside that destructor"));
  CHECK((child.errors.find("deadlock while a running") == std::string::npos) == is_answered);
}

TEST_CASE("a generator may be dropped while it waits in the destructor of another") {
  const auto run_once = [](std::chrono::milliseconds clean_up) -> task<> {
    int ended = 0;
    const auto tidy = [&]() -> task<> {
      co_await sleep(clean_up);
      ++ended;
    };
    const auto slow = [&]() -> generator<int> {
      co_await finally(sleep(1h), tidy);
      co_yield 0;
    };
    const auto middle = [&]() -> generator<int> {
      auto inner = slow();
      co_yield *co_await with_timeout(10ms, inner.next());
    };
    const auto start = clock::now();
    {
      auto outer = middle();
      static_cast<void>(co_await attempt(with_timeout(15ms, outer.next())));
    }
    if (ended != 1 || clock::now() - start > clean_up + 100ms) throw std::runtime_error("late");
  };
  const auto child = weft_test::run_in_child([&] {
    explore(30, [&] { return run_once(20ms); });
    simulate({.workers = 1}, run_once, 1500ms);  // Beyond the destructor's patience.
  });
  CHECK(child.succeeded());
}

TEST_CASE("a worker's tasks move on while a generator's destructor keeps it busy") {
  explore(10, {.workers = 2, .shuffle = false}, []() -> task<> {
    bool answered = false;
    const auto poll = [&]() -> task<> {
      while (!answered) co_await sleep(10us);
    };
    const auto linger = [&]() -> generator<int> {
      co_await finally(sleep(1h), poll);
      co_yield 0;
    };
    const auto respond = [&]() -> task<> {
      co_await sleep(5ms);
      answered = true;
    };
    const auto consume = [&]() -> task<> {
      const auto responder = spawn(respond);
      auto items = linger();
      static_cast<void>(co_await attempt(with_timeout(1ms, items.next())));
    };
    const auto start = clock::now();
    co_await run_on(0, consume);
    if (clock::now() - start > 10ms) throw std::runtime_error("the responder was stranded");
  });
}

TEST_CASE("a generator serves shielded clean-up after the work has ended") {
  const auto numbers = []() -> weft::generator<int> {
    for (int number = 1;; ++number) {
      co_await weft::sleep(1s);
      co_yield number;
    }
  };
  weft::explore(30, [&] {
    int sum = 0;
    auto items = numbers();
    const auto ask_briefly = [&]() -> task<> {
      static_cast<void>(co_await weft::attempt(weft::with_timeout(1ms, items.next())));
    };
    const auto clean_up = [&]() -> task<> {
      while (sum < 6) sum += *co_await items.next();
      co_await ask_briefly();
    };
    weft::simulate([&]() -> task<> {
      co_await ask_briefly();
      weft::spawn(weft::finally(weft::sleep(1h), clean_up)).detach();
    });
    return sum == 6;
  });
}

TEST_CASE("simulate takes work as run does, and gives its result or its exception") {
  const auto twice = [](int number) -> task<std::unique_ptr<int>> {
    co_return std::make_unique<int>(2 * number);
  };
  CHECK(*simulate(twice, 4) == 8);
  CHECK(*simulate({.seed = 3, .workers = 1}, twice(5)) == 10);
  CHECK_THROWS_AS(simulate([]() -> task<int> { co_return std::stoi("x"); }), std::invalid_argument);
  CHECK(!sim::active());
}

TEST_CASE("an idle hour passes at once, and exactly") {
  const auto elapsed = simulate([]() -> task<clock::duration> {
    const auto start = clock::now();
    co_await when_all(sleep(1h), sleep(30min));
    const auto late = co_await attempt(with_timeout(24h, sleep(48h)));
    EXPECT(weft_test::error_in(late) == errc::deadline);
    co_return clock::now() - start;
  });
  CHECK(elapsed == 25h);
}

TEST_CASE("time creeps forward under every kind of busy loop") {
  const int kind = GENERATE(0, 1, 2);
  const auto spin = [kind]() -> task<> {
    for (const channel<int> loop(1);;) {
      if (kind == 0) co_await yield();
      if (kind == 1) co_await checkpoint();
      if (kind == 2) co_await select(loop.send(1), loop.recv());
    }
  };
  simulate({.workers = GENERATE(1, 3)}, [&]() -> task<> {
    const auto stopped = co_await attempt(with_timeout(2ms, spin));
    EXPECT(weft_test::error_in(stopped) == errc::deadline);
    for (const auto end = clock::now() + 5ms; clock::now() < end;) {
    }
  });
}

TEST_CASE("one worker tries every order of spawned tasks, of forks and of equal timers") {
  const int kind = GENERATE(0, 1, 2);
  const auto orders = outcomes_on_one_worker([kind]() -> task<std::string> {
    std::string log;
    const auto later = [&](char letter) -> task<> {
      if (kind == 2) co_await sleep(1s);
      log += letter;
    };
    if (kind == 0) {
      co_await with_scope([&](scope& tasks) -> task<> {
        for (const char letter : {'a', 'b', 'c'}) tasks.spawn(later(letter));
        co_return;
      });
    } else {
      co_await when_all(later('a'), later('b'), later('c'));
    }
    co_return log;
  });
  CHECK(orders.size() == 6);
}

TEST_CASE("a yield still goes behind every ready task, and a zero timeout still tries") {
  const auto orders = outcomes_on_one_worker([]() -> task<std::string> {
    std::string log;
    for (const char letter : {'a', 'b', 'c'}) spawn(note(log, letter)).detach();
    co_await yield();
    log += '!';
    for (int others = 0; others < 3; ++others) spawn(yield()).detach();
    co_await with_timeout(0s, note(log, '?'));
    co_return log;
  });
  for (const std::string& order : orders) CHECK(order.substr(3) == "!?");
}

TEST_CASE("explore finds a switch at an await that completes at once, and WEFT_SEED replays it") {
  const seed_variable unset("");
  const auto failure = thrown_by<sim_failure>([] { explore(100, {.workers = 1}, lose_an_update); });
  const std::string seed = std::to_string(failure.seed());
  CHECK_THAT(failure.what(), contains("WEFT_SEED=" + seed) && contains("an update was lost"));
  CHECK_THROWS_WITH(std::rethrow_exception(failure.cause()), "an update was lost");

  const seed_variable replay(seed);
  CHECK_THROWS_WITH(explore(1, {.seed = 999, .workers = 1}, lose_an_update), failure.what());
  CHECK_THROWS_WITH(simulate({.workers = 1}, lose_an_update), "an update was lost");
}

TEST_CASE("explore takes work, or a callable of nothing, of the seed or of the options") {
  const seed_variable unset("");
  std::vector<std::uint64_t> seeds;
  const auto record = [&]() -> task<> {
    seeds.push_back(sim::seed());
    co_return;
  };
  explore(2, record);
  explore(2U, [&] { simulate(record); });
  explore(2, [&](std::uint64_t seed) { simulate({.seed = seed}, record); });
  explore(2, {.seed = 7}, [&](const sim_options& chosen) { simulate(chosen, record); });
  explore(2, [&](auto /*seed*/) { return record(); });
  explore(1, [&](int /*argument*/) { return record(); }, 5);
  CHECK(seeds == std::vector<std::uint64_t>{1, 2, 1, 2, 1, 2, 7, 8, 1, 2, 1});
  CHECK_THROWS_WITH(explore(9, [](std::uint64_t seed) { return seed != 4; }), contains("seed 4 "));
  CHECK_THROWS_AS(explore(0, record), std::invalid_argument);
}

TEST_CASE("explore keeps converted arguments for the whole run, and lends the others") {
  const auto body = [](const std::string& text, int& runs, const int& seen,
                       const std::unique_ptr<int>& box) -> task<bool> {
    co_await weft::sleep(1s);
    ++runs;
    co_return text == "too long to fit inside a string" && &seen == &runs && *box == 7;
  };
  const seed_variable unset("");
  int runs = 0;
  explore(3, body, "too long to fit inside a string", std::ref(runs), std::cref(runs),
          std::make_unique<int>(7));
  CHECK(runs == 3);
  explore(3, [](const std::optional<std::uint64_t>& seed) -> task<bool> {
    co_await weft::sleep(1s);
    co_return seed == sim::seed();
  });
}

TEST_CASE("a host's name has no case") {
  simulate([]() -> task<> {
    const weft::address first = sim::address_of("Store");
    EXPECT(sim::address_of("sTORE") == first);
    EXPECT(sim::address_of(first.host()) == first);
    EXPECT(sim::address_of("other") != first);
    co_return;
  });
  CHECK_THROWS_AS(simulate([] { return sim::on_host("LocalHost", weft::sleep(1s)); }),
                  std::invalid_argument);
}

TEST_CASE("a deadlock ends the run with the dump, and frees even shielded tasks") {
  const auto kept = std::make_shared<int>();
  const auto stuck = thrown_by<sim_deadlock>([&] {
    simulate({.seed = 5}, [&]() -> task<> {
      auto listener = tcp_listener::bind(":80");
      spawn({.name = "guarded"}, finally(shield(wait_for_ever(kept)), wait_for_ever(kept)))
          .detach();
      co_await listener.accept();
    });
  });
  CHECK_THAT(stuck.what(), contains("deadlock") && contains("WEFT_SEED=5"));
  CHECK_THAT(stuck.dump(),
             contains("guarded") && contains("accept on") && contains("simulate_test.cpp"));
  CHECK(kept.use_count() == 1);
}

TEST_CASE("a task that would hang the executor's destructor is a deadlock too") {
  const auto leave_one = []() -> task<> {
    spawn(shield(wait_for_ever(nullptr))).detach();
    co_await sleep(1s);
  };
  CHECK_THROWS_WITH(simulate(leave_one), contains("deadlock after the work had ended"));
}

TEST_CASE("the time limit ends a hang that a heartbeat hides") {
  const auto beat = []() -> task<> {
    for (;;) co_await sleep(1s);
  };
  CHECK_THROWS_WITH(simulate({.time_limit = 1min}, beat),
                    contains("time limit of 60") && contains("sleep"));
}

TEST_CASE("an exception that nobody observes fails the run, unless a handler takes it") {
  const auto careless = []() -> task<> {
    spawn({.name = "careless"}, []() -> task<int> { co_return std::stoi("x"); }).detach();
    co_await sleep(1s);
  };
  CHECK_THROWS_WITH(simulate(careless), contains("careless") && contains("stoi"));
  int reports = 0;
  simulate({.on_unhandled = [&](const unhandled_error& /*report*/) { ++reports; }}, careless);
  CHECK(reports == 1);
}

TEST_CASE("blocking calls run on the same thread, in a seeded order") {
  const auto orders = outcomes_on_one_worker([]() -> task<std::string> {
    std::string log;
    const auto add = [&log, home = std::this_thread::get_id()](char letter) {
      EXPECT(std::this_thread::get_id() == home);
      log += letter;
    };
    co_await when_all(blocking(add, 'a'), blocking(add, 'b'), note(log, 'c'));
    co_return log;
  });
  CHECK(orders.size() == 6);
}

TEST_CASE("the executor works inside: workers, pinning, groups, statistics and the dump") {
  simulate({.workers = 5}, []() -> task<> {
    executor& ex = this_executor();
    EXPECT(ex.workers() == 5);
    std::set<unsigned> free;
    std::set<unsigned> confined;
    const auto roam = [](std::set<unsigned>& visited) -> task<> {
      for (int turn = 0; turn < 50; ++turn) {
        visited.insert(this_worker());
        co_await sleep(1ms);
      }
    };
    auto grouped = spawn({.group = ex.make_group("pair", 1, {1, 2})}, roam(confined));
    co_await when_all(roam(free), roam(free));
    co_await grouped;
    EXPECT(free.size() == 5);
    EXPECT(confined == std::set<unsigned>{1, 2});
    const unsigned where = co_await run_on(4, []() -> task<unsigned> { co_return this_worker(); });
    EXPECT(where == 4);
    EXPECT(ex.stats().timers_fired == 150);
    EXPECT(ex.dump().find("on 5 workers") != std::string::npos);
  });
}

TEST_CASE("what is not simulated is refused by name") {
  const auto refusal = [](auto attempt_it) -> std::string {
    return thrown_by<std::logic_error>([&] { simulate([&] { return blocking(attempt_it); }); })
        .what();
  };
  CHECK(refusal([] { const executor other; }) == "weft: another executor is not simulated");
  CHECK(refusal([] { descriptor::adopt(0); }) == "weft: adopting a descriptor is not simulated");
  CHECK(refusal([] { std::ignore = file::open("data"); }) == "weft: file::open is not simulated");
  CHECK(refusal([] { std::ignore = process::spawn({"true"}); }) ==
        "weft: process::spawn is not simulated");
  CHECK(refusal([] { const signal_set signals{SIGUSR1}; }) == "weft: signal_set is not simulated");
  CHECK_THAT(refusal([] { simulate(yield()); }), contains("inside another"));
  const auto block_on_a_task = []() -> task<> {
    auto sleeper = spawn(sleep(1h));
    co_await blocking([&] { sleeper.get(); });
  };
  CHECK_THROWS_WITH(simulate(block_on_a_task), contains("join_handle::get() is not simulated"));

  auto real = tcp_listener::bind("127.0.0.1:0");
  CHECK_THROWS_WITH(simulate(real.accept()), contains("opened outside the simulation"));
}

TEST_CASE("mistakes in using the simulator are named") {
  CHECK_THROWS_WITH(sim::heal(), contains("only inside simulate()"));
  CHECK_THROWS_WITH(simulate({.faults = {.resets = 2}}, yield()), contains("from 0 to 1"));
  CHECK_THROWS_WITH(simulate({.time_limit = 0s}, yield()), contains("time_limit"));
  CHECK_THROWS_WITH(simulate([] { return sim::on_host("a:b", yield()); }), contains("\"a:b\""));
  CHECK_THROWS_WITH(run([]() -> task<> { co_return simulate(yield()); }), contains("a worker"));
  CHECK_NOTHROW(simulate(yield()));
}

TEST_CASE("a socket may outlive its simulation") {
  auto [client, server] = simulate(weft_test::loopback_pair);
  CHECK_THROWS_AS(client.local_address(), std::system_error);
  CHECK(server.is_open());
}
