#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weft/detail/os/unique_fd.hpp>

#include "io/scratch.hpp"
#include "io/sockets.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::detail::unique_fd;

namespace {

/// Two blocking descriptors. What is written to `far` can be read from `near`, of that kind.
two_ends<unique_fd> channel_of_kind(std::string_view kind) {
  int ends[2];
  if (kind == "pipe") {
    weft::detail::checked(::pipe(ends), "pipe");
  } else if (kind == "socket") {
    weft::detail::checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
  } else {
    ends[1] = weft::detail::checked(::posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
    ::unlockpt(ends[1]);
    ends[0] = ::open(::ptsname(ends[1]), O_RDWR | O_NOCTTY);
    if (kind == "terminal's master") std::swap(ends[0], ends[1]);
  }
  return {unique_fd(ends[0]), unique_fd(ends[1])};
}

/// Runs `work` in a child process, in which `fd` is the standard stream `number`.
template <class Work>
void with_standard_stream(int number, int fd, Work work) {
  const int flags = ::fcntl(fd, F_GETFL);
  in_scratch_process([&] {
    ::dup2(fd, number);
    weft::run(work);
    EXPECT(::fcntl(number, F_GETFL) == flags);
  });
}

}  // namespace

TEST_CASE("a pipe carries more than it holds, and then the end") {
  const std::string bytes = numbered_bytes(500'000);
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto pipe = weft::make_pipe();
    const auto all =
        co_await weft::when_all(read_to_end(pipe.reader), write_and_end(pipe.writer, bytes));
    EXPECT(std::get<0>(all) == bytes);
  });
}

TEST_CASE("a write to standard output that nobody reads fails, and raises no signal") {
  auto ends = channel_of_kind(GENERATE("pipe", "socket"));
  ends.near = unique_fd();
  with_standard_stream(STDOUT_FILENO, ends.far.get(), []() -> weft::task<> {
    std::signal(SIGPIPE, SIG_DFL);
    auto output = weft::standard_output();
    EXPECT(co_await error_of(output.write_all("lost")) == std::errc::broken_pipe);
    auto pipe = weft::make_pipe();
    co_await pipe.reader.close();
    EXPECT(co_await error_of(pipe.writer.write_all("lost")) == std::errc::broken_pipe);
    EXPECT(std::signal(SIGPIPE, SIG_DFL) == SIG_DFL);
  });
}

TEST_CASE("a read of standard input can time out, and its flags never change") {
  const std::string kind = GENERATE("pipe", "socket", "terminal", "terminal's master");
  INFO(kind);
  const auto ends = channel_of_kind(kind);
  with_standard_stream(STDIN_FILENO, ends.near.get(), [&]() -> weft::task<> {
    auto input = weft::standard_input();
    weft::buffered_reader lines(input);
    EXPECT(co_await error_of(weft::with_timeout(1ms, lines.read_line())) == weft::errc::deadline);
    const auto winner = co_await weft::select(lines.read_line(), weft::sleep(1ms));
    EXPECT(winner.index() == 1);
    EXPECT((::fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK) == 0);
    EXPECT(::write(ends.far.get(), "typed\n", 6) == 6);
    EXPECT(co_await lines.read_line() == "typed");
    co_await input.close();
  });
}

TEST_CASE("a write to standard output that is full can time out") {
  const auto ends = channel_of_kind(GENERATE("pipe", "socket", "terminal's master"));
  with_standard_stream(STDOUT_FILENO, ends.far.get(), []() -> weft::task<> {
    auto output = weft::standard_output();
    const std::string bytes(4'000'000, '\n');
    const auto error = co_await error_of(weft::with_timeout(10ms, output.write_all(bytes)));
    EXPECT(error == weft::errc::deadline);
    EXPECT(output.resume_writes() < bytes.size());
  });
}

TEST_CASE("standard streams that are files share their position with other users") {
  const scratch_directory directory;
  const unique_fd data(::open((directory / "data").c_str(), O_RDWR | O_CREAT, 0600));
  with_standard_stream(STDOUT_FILENO, data.get(), []() -> weft::task<> {
    const auto write = [](const char* letter) -> weft::task<> {
      auto output = weft::standard_output();
      for (int count = 0; count < 200; ++count) co_await output.write_all(std::string_view(letter));
    };
    co_await weft::when_all(write("a"), write("b"));
  });
  REQUIRE(::lseek(data.get(), -10, SEEK_CUR) == 390);
  with_standard_stream(STDIN_FILENO, data.get(), []() -> weft::task<> {
    auto input = weft::standard_input();
    const std::string rest = co_await read_to_end(input);
    EXPECT(rest.size() == 10);
  });
}

TEST_CASE("standard streams can be the null device") {
  const unique_fd null(::open("/dev/null", O_RDWR));
  with_standard_stream(STDIN_FILENO, null.get(), [&]() -> weft::task<> {
    ::dup2(null.get(), STDOUT_FILENO);
    auto input = weft::standard_input();
    EXPECT(co_await read_some(input) == "");
    co_await weft::standard_output().write_all(std::string(100'000, 'x'));
  });
}
