#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::errc;
using weft::task;

static_assert(weft::duplex_stream<weft::tcp_stream> && weft::duplex_stream<weft::unix_stream>);
static_assert(weft::byte_buffer<std::vector<std::byte>&> && weft::byte_buffer<std::span<char>>);
static_assert(!weft::byte_buffer<std::string> && !weft::byte_buffer<std::string_view>);
static_assert(!weft::byte_range<std::vector<int>> && !weft::byte_range<const char*>);

TEST_CASE("write_all takes every kind of bytes, and keeps a temporary container") {
  weft::run([]() -> task<> {
    auto ends = unix_ends();
    const std::array<unsigned char, 2> numbers{'c', 'd'};
    const std::vector<std::string_view> many(3000, "g");
    auto later = ends.near.write_all(std::string(40, 'f'));
    co_await ends.near.write_all("a\0b", numbers, "", std::vector(1, std::byte{'e'}));
    co_await later;
    co_await ends.near.write_all(many);
    co_await ends.near.write_all("");
    const std::size_t some = co_await ends.near.write_some("h");
    EXPECT(some == 1);
    co_await ends.near.shutdown_write();
    const std::string all = co_await read_to_end(ends.far);
    EXPECT(all == "a\0bcde"s + std::string(40, 'f') + std::string(3000, 'g') + 'h');
  });
}

TEST_CASE("misuse of a stream names the mistake") {
  auto ends = unix_ends();
  std::string empty;
  static constexpr char unterminated[] = {'a', 'b'};
  CHECK_THROWS_WITH(ends.near.read(empty), contains("empty buffer"));
  CHECK_THROWS_WITH(ends.near.write_all(unterminated), contains("not a string literal"));
  CHECK_THROWS_WITH(weft::tcp_stream().write_all("x"), contains("never opened"));
}

TEST_CASE("whole writes never interleave, while a reader shares their socket") {
  weft::run(scattered(3), []() -> task<> {
    constexpr std::size_t size = 40'000;
    auto ends = unix_ends();
    ends.near.set_option(SOL_SOCKET, SO_SNDBUF, 1);
    const auto write = [&](char letter) -> task<> {
      const std::string half(size / 2, letter);
      for (int round = 0; round < 10; ++round) co_await ends.near.write_all(half, half);
    };
    const auto check = [&]() -> task<> {
      weft::buffered_reader reader(ends.far);
      std::string frame(size, '\0');
      for (int round = 0; round < 30; ++round) {
        co_await reader.read_exact(frame);
        EXPECT(frame == std::string(size, frame[0]));
        co_await ends.far.write_all("!");
      }
      co_await ends.far.shutdown_write();
    };
    const auto results =
        co_await weft::when_all(write('a'), write('b'), write('c'), check, read_to_end(ends.near));
    EXPECT(std::get<4>(results) == std::string(30, '!'));
  });
}

TEST_CASE("a write_all that timed out says how far it got, and resumes exactly") {
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(10'000'000);
    auto ends = unix_ends();
    auto error = co_await error_of(weft::with_timeout(2ms, ends.near.write_all(data)));
    EXPECT(error == errc::deadline);
    error = co_await error_of(ends.near.write_all("x"));
    EXPECT(error == errc::torn_write);
    const std::size_t sent = ends.near.resume_writes();
    EXPECT(sent > 0 && sent < data.size());

    error = co_await error_of(weft::with_timeout(0ms, ends.near.write_all("x")));
    EXPECT(error == errc::deadline && ends.near.resume_writes() == 0);
    const auto results = co_await weft::when_all(
        write_and_end(ends.near, std::string_view(data).substr(sent)), read_to_end(ends.far));
    EXPECT(std::get<1>(results) == data);
  });
}

TEST_CASE("of two writers that timed out, only the one that was cut short gets a count") {
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(1'000'000);
    auto ends = unix_ends();
    auto first = weft::spawn([&]() -> task<> { co_await ends.near.write_all(data); });
    co_await until_pending(1);
    weft::buffered_writer second(ends.near);
    co_await second.write_all("second");
    auto error = co_await error_of(weft::with_timeout(1ms, second.flush()));
    EXPECT(error == errc::deadline);
    error = co_await error_of(weft::with_timeout(0ms, std::move(first)));
    EXPECT(error == errc::deadline);

    error = co_await error_of(second.flush());
    EXPECT(error == errc::torn_write && second.buffered() == 6);
    EXPECT(ends.near.resume_writes("another") == 0);
    const std::size_t sent = ends.near.resume_writes(data);
    auto reading = weft::spawn(read_to_end(ends.far));
    co_await ends.near.write_all(std::string_view(data).substr(sent));
    co_await second.flush();
    co_await ends.near.shutdown_write();
    const std::string all = co_await reading;
    EXPECT(all == data + "second");
  });
}

TEST_CASE("a write that gives up waiting for its turn leaves the stream whole") {
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(1'000'000);
    auto ends = unix_ends();
    auto first = weft::spawn(write_and_end(ends.near, data));
    co_await until_pending(1);
    const auto error = co_await error_of(weft::with_timeout(1ms, ends.near.write_all("x")));
    EXPECT(error == errc::deadline);
    const std::string all = co_await read_to_end(ends.far);
    EXPECT(all == data);
    co_await first;
  });
}

TEST_CASE("a blocked write to a half-closed peer sleeps, and then finishes") {
  weft::run(undisturbed(1), []() -> task<> {
    const std::string data = numbered_bytes(8'000'000);
    auto ends = co_await tcp_ends();
    ends.near.set_option(SOL_SOCKET, SO_SNDBUF, 65536);
    co_await ends.far.shutdown_write();
    co_await ends.near.hung_up();
    auto writer = weft::spawn(write_and_end(ends.near, data));
    co_await weft::sleep(30ms);
    EXPECT(weft::this_executor().pool().workers[0]->io->submitted() < 100);
    const std::string all = co_await read_to_end(ends.far);
    EXPECT(all == data);
    co_await writer;
  });
}

TEST_CASE("writing to a closed peer fails and raises no signal") {
  const child_result child = run_in_child([] {
    std::signal(SIGPIPE, SIG_DFL);
    weft::run([]() -> task<> {
      auto ends = co_await tcp_ends();
      const std::string peer = ends.near.peer_address().to_string();
      co_await ends.far.close();
      std::string ending = "done";
      while (ending == "done") ending = co_await ending_of(ends.near.write_all("x"));
      EXPECT(holds(ending, "write to " + peer));
      const auto plain = co_await error_of(ends.near.write_some("x"));
      const auto vectored = co_await error_of(ends.near.write_all("x", "y"));
      EXPECT(plain == std::errc::broken_pipe && vectored == std::errc::broken_pipe);
    });
    EXPECT(std::signal(SIGPIPE, SIG_DFL) == SIG_DFL);
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}

TEST_CASE("a stream that is always ready lets timers and other tasks run") {
  const bool at_its_end = GENERATE(false, true);
  auto ends = unix_ends();
  weft::executor ex(undisturbed(1));
  weft::executor elsewhere(undisturbed(1));
  const auto flood = elsewhere.spawn([&]() -> task<> {
    while (!at_its_end) co_await ends.far.write_all(std::string(4096, 'x'));
    co_await ends.far.close();
  });
  ex.run([&]() -> task<> {
    const auto read_on = [&]() -> task<> {
      for (char byte[1];;) co_await ends.near.read(byte);
    };
    const auto results =
        co_await weft::when_all(error_of(weft::with_timeout(10ms, read_on)), weft::sleep(1ms));
    EXPECT(std::get<0>(results) == errc::deadline);
  });
}

TEST_CASE("I/O finishes beside a task that only computes and yields") {
  weft::run(undisturbed(1), []() -> task<> {
    auto ends = unix_ends();
    auto reader = weft::spawn(read_some(ends.near));
    auto writer = weft::spawn(ends.far.write_all("ping"));
    while (!reader.done()) {
      for (const auto end = weft::clock::now() + 1ms; weft::clock::now() < end;) continue;
      co_await weft::yield();
    }
    const std::string got = co_await reader;
    EXPECT(got == "ping");
  });
}

TEST_CASE("a descriptor tells when a pipe is readable and writable") {
  weft::run([]() -> task<> {
    int ends[2];
    EXPECT(::pipe(ends) == 0);
    weft::descriptor input(ends[0]);
    weft::descriptor output(ends[1]);
    EXPECT(::fcntl(ends[0], F_GETFD) == FD_CLOEXEC);
    const auto first = co_await weft::select(input.readable(), output.writable());
    EXPECT(first.index() == 1);

    auto waiter = weft::spawn(input.readable());
    co_await until_pending(1);
    const auto release = [&]() -> task<int> { co_return input.release(); };
    const std::string refusal = co_await ending_of(release());
    EXPECT(holds(refusal, "pending"));
    EXPECT(::write(output.native_handle(), "x", 1) == 1);
    co_await waiter;
    EXPECT(input.release() == ends[0] && !input.is_open() && ::close(ends[0]) == 0);
  });
  CHECK_THROWS_WITH(weft::descriptor(-1), contains("adopt descriptor -1"));
}
