#include <optional>
#include <random>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::errc;
using weft::task;

namespace {

/// A stream of a user's own, whose operations are tasks. It reads `step` bytes at a time.
struct text_stream {
  task<std::size_t> read(std::span<std::byte> bytes) {
    if (text.starts_with('!')) throw std::runtime_error("a failing stream");
    const std::size_t count =
        text.copy(reinterpret_cast<char*>(bytes.data()), std::min(bytes.size(), step));
    text.erase(0, count);
    co_return count;
  }

  task<> write_all(std::span<const std::byte> bytes) {
    text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    ++writes;
    co_return;
  }

  std::string text{};
  std::size_t step = 1;
  int writes = 0;
};

/// Each piece in brackets, and then the error if there is one. No `delimiter` means lines.
task<std::string> split(std::string text, std::size_t step, std::string delimiter,
                        std::size_t limit) {
  text_stream stream{std::move(text), step};
  weft::buffered_reader reader(stream, 4);
  for (std::string pieces;;) {
    auto read = delimiter.empty() ? reader.read_line(limit) : reader.read_until(delimiter, limit);
    const auto piece = co_await weft::attempt(std::move(read));
    if (!piece) co_return pieces + piece.error().message();
    if (!*piece) co_return pieces;
    pieces += '[' + **piece + ']';
  }
}

}  // namespace

TEST_CASE("lines and records come out the same however their bytes arrive") {
  const std::size_t step = GENERATE(1U, 2U, 3U, 100U);
  weft::executor ex;
  CHECK(ex.run(split("a\nbc\r\n\n\r\nd\re", step, "", 3)) == "[a][bc][][][d\re]");
  CHECK(ex.run(split("abc\r\nabcd\n", step, "", 3)) == "[abc]longer than the limit");
  CHECK(ex.run(split("abcd", step, "", 3)) == "longer than the limit");
  CHECK(ex.run(split("a\r", step, "", SIZE_MAX)) == "[a\r]");
  CHECK(ex.run(split("", step, "", 0)).empty());
  CHECK(ex.run(split("a--->-->", step, "-->", 2)) == "[a-][]");
  CHECK(ex.run(split("abc-->", step, "-->", 2)) == "longer than the limit");
  CHECK(ex.run(split("a-->b--", step, "-->", 9)) == "[a]the stream ended too soon");
  CHECK_THROWS_WITH(ex.run(split("!", step, "", 9)), "a failing stream");
}

TEST_CASE("buffered reads that time out or lose a select keep what has arrived") {
  const bool by_select = GENERATE(false, true);
  weft::run(scattered(3), [&]() -> task<> {
    const std::string data = numbered_bytes(6000) + ' ';
    auto ends = unix_ends();
    auto writer = weft::spawn([&]() -> task<> {
      std::mt19937_64 random(seed());
      for (std::size_t at = 0; at < data.size(); at += 7) {
        co_await ends.far.write_all(data.substr(at, 7));
        co_await weft::sleep(std::chrono::microseconds(random() % 80));
      }
      co_await ends.far.close();
    });
    weft::buffered_reader reader(ends.near, 16);
    std::string got;
    for (std::optional<std::string> word = ""; word;) {
      if (by_select) {
        auto won = co_await weft::select(reader.read_until(' '), weft::sleep(30us));
        if (won.index() != 0) continue;
        word = std::get<0>(won);
      } else {
        auto read = co_await weft::attempt(weft::with_timeout(30us, reader.read_until(' ')));
        if (!read) continue;
        word = *read;
      }
      if (word) got += *word + ' ';
    }
    EXPECT(got == data);
    co_await writer;
  });
}

TEST_CASE("read_exact keeps half a record over a timeout, and reports one cut by the end") {
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(100'003);
    auto ends = unix_ends();
    weft::buffered_reader reader(ends.near);
    std::string record(100'000, '\0');
    co_await ends.far.write_all(data.substr(0, 50'000));
    auto error = co_await error_of(weft::with_timeout(1ms, reader.read_exact(record)));
    EXPECT(error == errc::deadline);
    co_await write_and_end(ends.far, std::string_view(data).substr(50'000));
    co_await reader.read_exact(record);
    EXPECT(data.starts_with(record));
    error = co_await error_of(reader.read_exact(record));
    EXPECT(error == errc::unexpected_end && reader.buffered().size() == 3);
    const std::string rest = co_await read_to_end(reader);
    EXPECT(record + rest == data);
  });
}

TEST_CASE("a buffered reader refuses a second read at once, and a select on tasks") {
  weft::run(undisturbed(1), []() -> task<> {
    auto ends = unix_ends();
    weft::buffered_reader reader(ends.near);
    std::string ending = co_await ending_of(weft::when_all(reader.read_line(), reader.read_line()));
    EXPECT(holds(ending, "one operation at a time"));
    text_stream stream;
    weft::buffered_reader on_tasks(stream);
    ending = co_await ending_of(weft::select(on_tasks.read_line()));
    EXPECT(holds(ending, "cannot be a select arm"));
  });
}

TEST_CASE("buffering works over a stream whose operations are tasks under a timeout") {
  struct timed_stream {
    auto read(std::span<std::byte> bytes) { return weft::with_timeout(1h, below.read(bytes)); }
    auto write_all(std::span<const std::byte> bytes) {
      return weft::with_timeout(1h, below.write_all(bytes));
    }
    text_stream below;
  };
  weft::run([]() -> task<> {
    timed_stream stream;
    weft::buffered_writer writer(stream);
    co_await writer.write_all("one\ntwo\n");
    co_await writer.flush();
    EXPECT(writer.buffered() == 0);
    weft::buffered_reader reader(stream);
    for (const char* expected : {"one", "two"}) {
      const auto line = co_await reader.read_line();
      EXPECT(line == expected);
    }
  });
}

TEST_CASE("a buffered writer gathers writes up to its capacity") {
  weft::run([]() -> task<> {
    text_stream stream;
    weft::buffered_writer writer(stream, 8);
    co_await writer.write_all("abc", "def"s);
    EXPECT(stream.writes == 0 && writer.buffered() == 6);
    co_await writer.write("0123456789");
    co_await writer.flush();
    co_await writer.flush();
    EXPECT(stream.writes == 2 && stream.text == "abcdef0123456789");
  });
}

TEST_CASE("a flush that timed out goes on where it stopped") {
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(1'000'000);
    auto ends = unix_ends();
    weft::buffered_writer writer(ends.near);
    co_await writer.write_all(data);
    auto error = co_await error_of(weft::with_timeout(1ms, writer.flush()));
    EXPECT(error == errc::deadline);
    error = co_await error_of(weft::with_timeout(1ms, writer.write_all("refused")));
    EXPECT(error == errc::deadline);
    auto reader = weft::spawn(read_to_end(ends.far));
    co_await writer.flush();
    co_await ends.near.close();
    const std::string all = co_await reader;
    EXPECT(all == data);
  });
}

TEST_CASE("a flush never takes another writer's tear for its own progress") {
  // As TLS does, it reports errors by throwing from a task.
  struct task_stream {
    task<> write_all(std::span<const std::byte> bytes) { co_await below.write_all(bytes); }
    std::size_t resume_writes() { return below.resume_writes(); }
    weft::unix_stream& below;
  };
  weft::run([]() -> task<> {
    const std::string data = numbered_bytes(1'000'000);
    auto ends = unix_ends();
    co_await error_of(weft::with_timeout(1ms, ends.near.write_all(data)));
    task_stream stream{ends.near};
    weft::buffered_writer writer(stream);
    co_await writer.write_all("kept");
    for (int repeat = 0; repeat < 2; ++repeat) {
      const auto error = co_await error_of(writer.flush());
      EXPECT(error == errc::torn_write && writer.buffered() == 4);
    }
  });
}

TEST_CASE("destroying an unflushed writer aborts, except while unwinding") {
  const auto forget = [](bool fail) -> task<> {
    text_stream stream;
    weft::buffered_writer writer(stream);
    co_await writer.write_all("lost");
    if (fail) throw std::runtime_error("unwinding");
  };
  CHECK_THROWS_WITH(weft::run(forget, true), "unwinding");
  const child_result child = run_in_child([&] { weft::run(forget, false); });
  CHECK(child.aborted());
  CHECK_THAT(child.errors, contains("unflushed"));
}

TEST_CASE("an unflushed writer that is the argument of a failing task dies quietly") {
  text_stream stream;
  const auto fail = [](weft::buffered_writer writer) -> task<> {
    co_await writer.write_all("lost");
    throw std::runtime_error("unwinding");
  };
  CHECK_THROWS_WITH(weft::run(fail(weft::buffered_writer(stream))), "unwinding");
}

TEST_CASE("relay passes a half-close on and counts both directions") {
  weft::run([]() -> task<> {
    const std::string request = numbered_bytes(700'000);
    auto client = unix_ends();
    auto server = co_await tcp_ends();
    const auto answer = [&]() -> task<> {
      const std::string all = co_await read_to_end(server.far);
      EXPECT(all == request);
      co_await write_and_end(server.far, "thanks");
    };
    const auto results =
        co_await weft::when_all(weft::relay(client.far, server.near), read_to_end(client.near),
                                write_and_end(client.near, request), answer);
    EXPECT(std::get<0>(results).a_to_b == request.size() && std::get<0>(results).b_to_a == 6);
    EXPECT(std::get<1>(results) == "thanks");
  });
}

TEST_CASE("relay bounds silence, and the wait after a half-close") {
  weft::run([]() -> task<> {
    auto one = unix_ends();
    auto other = unix_ends();
    auto error = co_await error_of(weft::relay(one.far, other.near, {.idle = 2ms}));
    EXPECT(error == errc::deadline);
    auto relaying = weft::spawn(error_of(weft::relay(one.far, other.near, {.half_closed = 1ms})));
    co_await weft::sleep(5ms);
    EXPECT(!relaying.done());
    co_await one.near.shutdown_write();
    error = co_await relaying;
    EXPECT(error == errc::deadline);
  });
}

TEST_CASE("a relay's limits may be of any unit and size") {
  STATIC_REQUIRE(weft::relay_options{.idle = 0.5s}.idle == 500ms);
  STATIC_REQUIRE(weft::time_span(std::chrono::hours::max()) == std::chrono::nanoseconds::max());
  STATIC_REQUIRE(weft::time_span(std::chrono::hours::min()) < 0s);
  weft::run([]() -> task<> {
    auto [client, front] = weft::unix_stream::pair();
    auto [back, server] = weft::unix_stream::pair();
    const weft::relay_options patient{.idle = std::chrono::seconds::max()};
    const auto first = co_await weft::race(weft::relay(front, back, patient), weft::sleep(5ms));
    EXPECT(first.index() == 1);
  });
}

TEST_CASE("a line that is too long names the reader's stream even after that was replaced") {
  weft::run([]() -> weft::task<> {
    auto [near, far] = weft::unix_stream::pair();
    weft::buffered_reader lines(near);
    co_await far.write_all("a\nmuch too long\n");
    const auto first = co_await lines.read_line(4);
    near = weft::unix_stream::pair().first;
    std::string message;
    try {
      co_await lines.read_line(4);
    } catch (const std::system_error& error) {
      message = error.what();
    }
    EXPECT(first == "a" && message.find("read from") != std::string::npos);
  });
}
