#include <fcntl.h>
#include <sys/wait.h>

#include <weft/detail/os/unique_fd.hpp>

#include "io/scratch.hpp"
#include "io/sockets.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::process;
using weft::stdio;

namespace {

weft::task<std::string> output_of(weft::command line, weft::process_options options = {}) {
  options.output = stdio::pipe;
  auto child = co_await process::spawn(line, options);
  std::string output = co_await read_to_end(child.output);
  const weft::exit_status ending = co_await child.wait();
  EXPECT(ending.success());
  co_return output;
}

/// Counts zombies too.
bool has_children() {
  siginfo_t found{};
  return ::waitid(P_ALL, 0, &found, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::string line_of(const std::string& text, const std::string& start) {
  const std::size_t at = text.find(start);
  return text.substr(at, text.find('\n', at) - at);
}

/// Stands for a simulator.
struct no_kernel final : weft::detail::system_calls {
  no_kernel() { weft::detail::virtual_calls = this; }
  ~no_kernel() override { weft::detail::virtual_calls = nullptr; }
  void require_kernel(std::string_view feature) override {
    throw std::runtime_error(std::string(feature));
  }
};

}  // namespace

TEST_CASE("a child gets its arguments, directory and environment as they are") {
  const scratch_directory directory;
  weft::run([&]() -> weft::task<> {
    EXPECT(co_await output_of({"printf", "[%s]", "a b", "$HOME;*", ""}) == "[a b][$HOME;*][]");
    const std::vector<std::string> words{"pwd", "-P"};
    EXPECT(co_await output_of(words, {.directory = directory.path()}) ==
           std::filesystem::canonical(directory.path()).string() + '\n');
    const std::vector<std::string> entries{"A=1", "PATH=/none", "A=2"};
    EXPECT(co_await output_of("env", {.environment = entries, .inherit_environment = false}) ==
           "PATH=/none\nA=2\n");
    EXPECT(co_await output_of({"printenv", "PATH"}, {.environment = entries}) == "/none\n");
    EXPECT(co_await output_of({"sh", "-c", "cat; echo oops >&2"},
                              {.input = stdio::null, .errors = stdio::output}) == "oops\n");
  });
}

TEST_CASE("a child filters more than its pipes hold, and its exit code can be read twice") {
  const std::string bytes = numbered_bytes(500'000);
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto child = co_await process::spawn(
        {"sh", "-c", "cat; echo done >&2; exit 3"},
        {.input = stdio::pipe, .output = stdio::pipe, .errors = stdio::pipe});
    const auto all =
        co_await weft::when_all(read_to_end(child.output), read_to_end(child.errors), child.wait(),
                                child.wait(), write_and_end(child.input, bytes));
    EXPECT(std::get<0>(all) == bytes);
    EXPECT(std::get<1>(all) == "done\n");
    EXPECT(std::get<2>(all).code == 3 && std::get<2>(all) == std::get<3>(all));
    EXPECT(::kill(child.pid(), 0) < 0);  // A zombie would still be found.
  });
}

TEST_CASE("a wait that times out leaves the child running, and a kill ends it") {
  weft::run([]() -> weft::task<> {
    auto child = co_await process::spawn("cat", {.input = stdio::pipe});
    EXPECT(co_await error_of(weft::with_timeout(1ms, child.wait())) == weft::errc::deadline);
    child.kill(SIGTERM);
    const auto winner = co_await weft::select(child.wait(), weft::sleep(1h));
    EXPECT(std::get<0>(winner).signal == SIGTERM && !std::get<0>(winner).success());
    child.kill();
    EXPECT(co_await error_of(child.input.write_all("x")) == std::errc::broken_pipe);
  });
}

TEST_CASE("no child is left after a drop, a cancel or the executor's end") {
  in_scratch_process([] {
    const std::size_t before = open_descriptors();
    const auto run_long = []() -> weft::task<> {
      auto child = co_await process::spawn({"sleep", "600"}, {.output = stdio::pipe});
      co_await child.wait();
    };
    {
      const process outliving = weft::run([&]() -> weft::task<process> {
        for (auto patience = 0us; patience < 2ms; patience += 100us)
          EXPECT(co_await error_of(weft::with_timeout(patience, run_long)) == weft::errc::deadline);
        while (has_children()) co_await weft::sleep(1ms);
        weft::spawn(run_long).detach();
        while (!has_children()) co_await weft::sleep(100us);
        co_return co_await process::spawn({"sleep", "600"});
      });
      EXPECT(::kill(outliving.pid(), 0) == 0);
    }
    EXPECT(!has_children());
    EXPECT(open_descriptors() == before);
  });
}

TEST_CASE("no descriptor, blocked signal or pinning leaks into a child") {
  in_scratch_process([] {
    const weft::detail::unique_fd careless(::open("/dev/null", O_RDONLY));
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t blocked;
    ::sigemptyset(&blocked);
    ::sigaddset(&blocked, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    const std::string cpus = line_of(contents_of("/proc/self/status"), "Cpus_allowed:");
    const auto workers = static_cast<unsigned>(weft::detail::allowed_cpus().size());
    weft::run(weft::options{.workers = workers}, [&]() -> weft::task<> {
      EXPECT(co_await output_of({"ls", "/proc/self/fd"}, {.input = stdio::null}) == "0\n1\n2\n3\n");
      const std::string status = co_await output_of({"cat", "/proc/self/status"});
      EXPECT(line_of(status, "Cpus_allowed:") == cpus);
      EXPECT(line_of(status, "SigBlk:") == "SigBlk:\t0000000000000000");
      const auto ignored = std::stoull(line_of(status, "SigIgn:").substr(8), nullptr, 16);
      EXPECT((ignored >> (SIGPIPE - 1) & 1) == 0);
    });
  });
}

TEST_CASE("a program that cannot be started is an error that names it", "[native]") {
  const std::size_t before = open_descriptors();
  weft::run([]() -> weft::task<> {
    EXPECT(co_await ending_of(process::spawn("echo hello", {.output = stdio::pipe})) ==
           "start \"echo hello\": No such file or directory");
    EXPECT(co_await error_of(process::spawn("/dev/null")) == std::errc::permission_denied);
    EXPECT(holds(co_await ending_of(process::spawn("true", {.directory = "/dev/null"})),
                 "in /dev/null: Not a directory"));
  });
  CHECK(open_descriptors() == before);
  const std::vector<std::string> nameless{"=value"};
  CHECK_THROWS_WITH(process::spawn(std::vector<std::string>()), contains("empty"));
  CHECK_THROWS_WITH(process::spawn({"echo", std::string(1, '\0')}), contains("null"));
  CHECK_THROWS_WITH(process::spawn("env", {.environment = nameless}), contains("NAME=value"));
  CHECK_THROWS_WITH(process().kill(), contains("never started"));
}

TEST_CASE("what goes past the system call seam asks it first, by name") {
  const no_kernel simulator;
  CHECK_THROWS_WITH(process::spawn("true"), "process::spawn");
  CHECK_THROWS_WITH(weft::file::open("a"), "file::open");
  CHECK_THROWS_WITH(weft::rename("a", "b"), "rename");
  CHECK_THROWS_WITH(weft::remove("a"), "remove");
  CHECK_THROWS_WITH(weft::sync_directory("a"), "sync_directory");
  CHECK_THROWS_WITH(weft::make_pipe(), "make_pipe");
  CHECK_THROWS_WITH(weft::standard_input(), "standard input");
  CHECK_THROWS_WITH(weft::signal_set(SIGINT), "signal_set");
}
