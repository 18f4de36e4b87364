// Needs the global scope, as it reads its own functions' names.

#include <sys/resource.h>
#include <future>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "observe/observed.hpp"

using namespace weft_test;
using weft::task;

namespace {

template <class Report>
class collected {
 public:
  auto handler() {
    return [this](const Report& report) {
      const std::lock_guard lock(mutex_);
      reports_.push_back(report);
    };
  }
  std::vector<Report> all() {
    const std::lock_guard lock(mutex_);
    return reports_;
  }
  Report first() {
    eventually([this] { return !all().empty(); });
    return all().front();
  }

 private:
  std::mutex mutex_;
  std::vector<Report> reports_;
};

constexpr int hog_line = __LINE__ + 3;
task<> hog(const flag& released, std::function<void()> before_await = {}) {
  if (before_await) before_await();
  co_await weft::yield();
  released.block();
}

constexpr int wait_line = __LINE__ + 1;
task<> wait_for(weft::event& signal) { co_await signal.wait(); }

/// How often the process's other threads have gone to sleep.
long sleeps_of_other_threads() {
  rusage before{};
  rusage all{};
  ::getrusage(RUSAGE_THREAD, &before);
  ::getrusage(RUSAGE_SELF, &all);
  return all.ru_nvcsw - before.ru_nvcsw;
}

bool is_at_rest(const weft::executor& ex) {
  return ex.pool().awake == 0 && ex.pool().watch.due() == weft::detail::never;
}

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  return text;
}

}  // namespace

TEST_CASE("a stall on the only worker is reported once, while it lasts") {
  flag released;
  collected<weft::stall_report> stalls;
  weft::executor ex({.workers = 1, .stall_threshold = 20ms, .on_stall = stalls.handler()});
  // The first turn has its report early, as a stall at its very end would name the hog's line too.
  auto handle = ex.spawn({.name = "hog", .group = ex.make_group("batch", 1)},
                         hog(released, [&] { stalls.first(); }));
  const auto is_hogs = [](const weft::stall_report& each) {
    return each.last_await.line() == hog_line;
  };
  eventually([&] { return std::ranges::any_of(stalls.all(), is_hogs); });
  std::this_thread::sleep_for(60ms);
  const std::vector<weft::stall_report> reports = stalls.all();
  released.set();
  CHECK(std::ranges::count_if(reports, is_hogs) == 1);
  const weft::stall_report& report = reports.back();
  CHECK(report.task == "hog");
  CHECK(report.group == "batch");
  CHECK(report.duration >= 20ms);
  CHECK(has(report, "task \"hog\" in group \"batch\" has held worker 0"));
  CHECK(has(report, line(hog_line) + "hog"));
}

TEST_CASE("stall reports are rate-limited, and all stalls are counted") {
  collected<weft::stall_report> stalls;
  const auto start = std::chrono::steady_clock::now();
  weft::executor ex({.workers = 1, .stall_threshold = 1ms, .on_stall = stalls.handler()});
  ex.run([&]() -> task<> {
    for (std::uint64_t count = 1; count <= 20; ++count) {
      eventually([&] { return ex.stats().stalls >= count; });
      co_await weft::yield();
    }
  });
  CHECK(stalls.first().duration >= 1ms);
  const std::size_t reports = stalls.all().size();
  const auto seconds = static_cast<std::size_t>((std::chrono::steady_clock::now() - start) / 1s);
  CHECK(reports <= 3 + seconds);
}

TEST_CASE("a handler may take a string, dump, block and throw, while time slices still end") {
  const child_result result = run_in_child([] {
    flag released;
    flag sliced;
    std::optional<weft::executor> ex;
    ex.emplace(weft::options{.workers = 1,
                             .stall_threshold = 5ms,
                             .on_stall =
                                 [&](std::string_view) {
                                   EXPECT(has(ex->dump(), "1 worker"));
                                   released.set();
                                   sliced.block();
                                   throw std::runtime_error("from the handler");
                                 },
                             .on_deadlock = [](const std::string&) {}});
    ex->run([&]() -> task<> {
      co_await hog(released);
      const auto other = weft::spawn(set_flag(sliced));
      while (!sliced) co_await weft::checkpoint();
    });
  });
  CHECK(result.succeeded());
  CHECK(has(result.errors, "a report failed: from the handler"));
}

TEST_CASE("a deadlock is reported once, with the dump, and the program can go on") {
  weft::event signal;
  collected<weft::deadlock_report> deadlocks;
  weft::executor ex({.workers = 2, .on_deadlock = deadlocks.handler(), .deadlock_delay = 5ms});
  auto handle = ex.spawn({.name = "waiter"}, [&]() -> task<> {
    co_await weft::blocking([] {});
    co_await wait_for(signal);
  });
  const weft::deadlock_report report = deadlocks.first();
  CHECK(report.tasks == 1);
  CHECK(!report.has_lock_cycle);
  CHECK(has(report, "possible deadlock"));
  CHECK(has(report, line(wait_line)));

  weft::detail::alert(*ex.pool().workers[0]);  // A wake-up for nothing starts no new episode.
  std::this_thread::sleep_for(60ms);
  CHECK(deadlocks.all().size() == 1);
  signal.set();
  handle.get();

  const auto again = ex.spawn(forever);
  eventually([&] { return deadlocks.all().size() == 2; });
}

TEST_CASE("a deadlock is reported although a blocking thread is held up just after its wake") {
  struct late_job final : weft::detail::blocking_job, weft::detail::wait {
    void run() noexcept override {}
    void notify_thread() noexcept override {
      waking.set_value();
      resumed.get_future().wait();
    }
    bool withdraw(weft::detail::worker& /*self*/) noexcept override { return false; }
    std::string describe() const override { return {}; }
    std::promise<void> waking;
    std::promise<void> resumed;
  } job;
  collected<weft::deadlock_report> deadlocks;
  weft::executor ex({.workers = 1, .on_deadlock = deadlocks.handler(), .deadlock_delay = 5ms});
  REQUIRE(ex.blocking_pool().submit(job, job) == 0);
  job.waking.get_future().wait();
  const auto handle = ex.spawn(forever);
  std::this_thread::sleep_for(60ms);  // The detector's one look comes meanwhile.
  job.resumed.set_value();
  CHECK(deadlocks.first().tasks == 1);
}

TEST_CASE("a wait for a timer, I/O or a blocking call is no deadlock, and wakes no thread") {
  const std::string kind = GENERATE("nothing", "timer", "io", "blocking");
  INFO(kind);
  std::promise<void> released;  // Not a `flag`, whose waiter polls and so never rests.
  const std::future<void> release = released.get_future();
  collected<weft::deadlock_report> deadlocks;
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  weft::executor ex({.workers = 2, .on_deadlock = deadlocks.handler(), .deadlock_delay = 5ms});
  const auto handle = ex.spawn([&]() -> task<> {
    if (kind == "timer") co_await weft::sleep(1h);
    if (kind == "io") co_await listener.accept();
    if (kind == "blocking") co_await weft::blocking([&] { release.wait(); });
  });
  dump_of_waiting(ex, kind == "nothing" ? 0 : 1);
  until_threads_sleep();  // A worker that has yet to start would count as being at rest.
  eventually([&] { return is_at_rest(ex); });
  until_threads_sleep();  // A slow start is a stall, whose report has a thread of its own.
  const long before = sleeps_of_other_threads();
  std::this_thread::sleep_for(30ms);
  // Each of three threads may still have been on its way to sleep. A sanitizer has its own.
  if (kind != "blocking" && !weft::detail::thread_sanitizer)
    CHECK(sleeps_of_other_threads() - before <= 3);
  released.set_value();
  CHECK(deadlocks.all().empty());
}

TEST_CASE("negative spans and bad variables are refused") {
  CHECK_THROWS_WITH(weft::executor({.stall_threshold = -1ms}), contains("stall_threshold"));
  CHECK_THROWS_WITH(weft::executor({.deadlock_delay = -1ms}), contains("deadlock_delay"));
  for (const char* variable : {"WEFT_SCHEDTRACE", "WEFT_TRACE"}) {
    const child_result result = run_in_child([&] {
      ::setenv(variable, "/no/such/directory", 1);
      const weft::executor ex;
    });
    CHECK(result.aborted());
    CHECK(has(result.errors, variable));
  }
}

TEST_CASE("SIGQUIT prints each dump only if asked, and its old action comes back") {
  const child_result result = run_in_child([] {
    std::signal(SIGQUIT, SIG_IGN);
    const auto is_ignored = [] {
      struct sigaction action{};
      ::sigaction(SIGQUIT, nullptr, &action);
      return action.sa_handler == SIG_IGN;
    };
    const weft::executor plain(quiet(3));
    EXPECT(is_ignored());
    {
      weft::executor one({.workers = 1, .dump_on_sigquit = true});
      const weft::executor two({.workers = 2, .dump_on_sigquit = true});
      one.spawn(weft::sleep(1h)).detach();
      std::raise(SIGQUIT);
    }
    EXPECT(is_ignored());
  });
  INFO(result.errors);
  CHECK(result.succeeded());
  CHECK(has(result.errors, "on 1 worker"));
  CHECK(has(result.errors, "weft: SIGQUIT: 0 tasks on 2 workers"));
  CHECK(!has(result.errors, "3 workers"));
}

TEST_CASE("WEFT_SCHEDTRACE prints lines while the only worker is stuck") {
  const auto log = std::filesystem::temp_directory_path() / fmt::format("weft-{}", ::getpid());
  const child_result result = run_in_child([&] {
    ::setenv("WEFT_SCHEDTRACE", "2", 1);
    EXPECT(std::freopen(log.c_str(), "w", stderr) != nullptr);
    weft::run(quiet(1), [&]() -> task<> {
      const auto other = weft::spawn(at_once, 1);
      eventually([&] {
        return has(contents_of(log), "ms: workers=1 idle=0 tasks=2 io=0 blocking=0 queues=[1]");
      });
      co_return;
    });
  });
  CHECK(result.succeeded());
  CHECK(contents_of(log).starts_with("weft: sched "));
  std::filesystem::remove(log);
}

TEST_CASE("a trace keeps only the latest slices, and each executor has a file") {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("weft-{}", ::getpid());
  const child_result result = run_in_child([&] {
    ::setenv("WEFT_TRACE", path.c_str(), 1);
    weft::executor ex(quiet(1));
    ex.run(weft::spawn_options{.name = "early"}, at_once, 1);
    ex.run([]() -> task<> {
      for (int count = 0; count < 140'000; ++count) co_await weft::yield();
    });
    ex.run(weft::spawn_options{.name = "late \"one\""}, at_once, 1);
    ex.run(weft::spawn_options{.name = "ééééééééééééééé"}, at_once, 1);  // A byte too long.
    weft::run(quiet(1), weft::when_all(at_once(1), at_once(2)));
  });
  const std::string first = contents_of(path);
  const std::string second = contents_of(path.string() + ".2");
  std::filesystem::remove(path);
  std::filesystem::remove(path.string() + ".2");
  CHECK(result.succeeded());
  CHECK(!has(first, "\"early\""));
  CHECK(has(first, R"("late \"one\"")"));
  CHECK(has(first, R"("éééééééééééééé")"));
  CHECK(std::count(first.begin(), first.end(), '\n') == (1 << 17) + 4);
  // The parent runs twice, and each child once.
  CHECK(std::count(second.begin(), second.end(), '\n') == 4 + 4);
}
