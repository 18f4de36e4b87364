#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <random>

#include "io/scratch.hpp"
#include "io/sockets.hpp"

using namespace std::chrono_literals;
using namespace weft_test;
using weft::file;
using weft::file_mode;

namespace {

weft::task<> put(std::string path, file_mode mode, std::string_view bytes) {
  auto opened = co_await file::open(path, mode);
  co_await opened.write_all(bytes);
  co_await opened.close();
}

/// Runs `body(file, path, released)` on a new file while the only blocking thread waits for
/// `released`. Gives what the file then holds.
template <class Body>
std::string with_the_pool_held(Body body) {
  const scratch_directory directory;
  const std::string path = directory / "data";
  weft::options chosen{.workers = 1, .backend = weft::backend::epoll};
  chosen.blocking_threads = 1;
  weft::run(chosen, [&]() -> weft::task<> {
    auto data = co_await file::open(path, file_mode::write);
    flag busy;
    flag released;
    const auto hog = [&] {
      busy.set();
      released.block();
    };
    auto hogging = weft::spawn([&]() -> weft::task<> { co_await weft::blocking(hog); });
    co_await busy.wait();
    co_await body(data, path, released);
    co_await hogging;
  });
  return contents_of(path);
}

}  // namespace

TEST_CASE("each mode of a file creates, keeps or empties it as it says") {
  const scratch_directory directory;
  const std::string path = directory / "data";
  const std::size_t before = open_descriptors();
  weft::run([&]() -> weft::task<> {
    EXPECT(holds(co_await ending_of(file::open(path)), "open " + path + ": No such file"));
    co_await put(path, file_mode::create_new, "first");
    EXPECT(co_await error_of(file::open(path, file_mode::create_new)) == std::errc::file_exists);
    co_await put(path, file_mode::append, " second");
    co_await put(path, file_mode::read_write, "F");
    auto source = co_await file::open(std::filesystem::path(path), file_mode::read);
    EXPECT((::fcntl(source.native_handle(), F_GETFD) & FD_CLOEXEC) != 0);
    EXPECT(co_await read_to_end(source) == "First second");
    EXPECT(co_await error_of(source.write_all("no")) == std::errc::bad_file_descriptor);
    co_await put(path, file_mode::write, "third");
    EXPECT(co_await source.size() == 5);

    auto log = co_await file::open(path, file_mode::append);
    try {
      co_await log.write_at("x", 0);
      EXPECT(false);
    } catch (const std::logic_error&) {
    }
    EXPECT(co_await error_of(file::open(directory.path())) == std::errc::is_a_directory);
    EXPECT(co_await error_of(file::open(path + '\0')) == std::errc::invalid_argument);
  });
  CHECK(open_descriptors() == before);
}

TEST_CASE("random positional transfers agree with a string, and leave the position alone") {
  const scratch_directory directory;
  std::mt19937_64 random(seed());
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto data = co_await file::open(directory / "data", file_mode::create_new);
    std::string model;
    for (int step = 0; step < 200; ++step) {
      const std::size_t at = random() % 400'000;
      std::string bytes(1 + random() % 300'000, static_cast<char>('a' + step % 26));
      if (const auto choice = random() % 5; choice == 0) {
        co_await data.truncate(at);
        model.resize(at);
      } else if (choice < 3) {
        co_await data.write_at(bytes, at);
        model.resize(std::max(model.size(), at + bytes.size()));
        model.replace(at, bytes.size(), bytes);
      } else {
        const std::string expected = model.substr(std::min(at, model.size()), bytes.size());
        const std::size_t count = co_await data.read_at(bytes, at);
        EXPECT(bytes.substr(0, count) == expected);
      }
    }
    co_await data.sync();
    ::posix_fadvise(data.native_handle(), 0, 0, POSIX_FADV_DONTNEED);
    EXPECT(co_await data.size() == model.size());
    EXPECT(co_await read_to_end(data) == model);
    EXPECT(co_await error_of(data.write_at("x", UINT64_MAX)) == std::errc::invalid_argument);
  });
}

TEST_CASE("a file can be replaced durably, and removed") {
  const scratch_directory directory;
  const std::string path = directory / "data";
  weft::run([&]() -> weft::task<> {
    co_await put(path, file_mode::write, "old");
    co_await put(path + ".new", file_mode::write, "new");
    co_await weft::rename(path + ".new", path);
    co_await weft::sync_directory(directory.path());
    EXPECT(contents_of(path) == "new");
    EXPECT(co_await error_of(file::sync_directory(path)) == std::errc::not_a_directory);
    co_await file::remove(path);
    EXPECT(co_await error_of(weft::remove(path)) == std::errc::no_such_file_or_directory);
    EXPECT(holds(co_await ending_of(file::rename(path, path + "2")), path + " to " + path + "2"));
  });
}

TEST_CASE("a full device and a file size limit reach the writer") {
  const scratch_directory directory;
  in_scratch_process([&] {
    const rlimit limit{5000, 5000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    weft::run([&]() -> weft::task<> {
      EXPECT(co_await error_of(put("/dev/full", file_mode::write, "x")) ==
             std::errc::no_space_on_device);
      auto data = co_await file::open(directory / "data", file_mode::write);
      const std::string bytes(8000, 'x');
      EXPECT(co_await error_of(data.write_all(bytes)) == std::errc::file_too_large);
      EXPECT(data.resume_writes() == 5000);
      EXPECT(co_await error_of(data.write_at(bytes, 0)) == std::errc::file_too_large);
    });
  });
}

TEST_CASE("closing a file reports the system's error, and bars later operations") {
  const scratch_directory directory;
  weft::run([&]() -> weft::task<> {
    auto data = co_await file::open(directory / "data", file_mode::read_write);
    co_await data.close();
    co_await data.close();
    EXPECT(co_await error_of(data.size()) == weft::errc::closed);
    EXPECT(co_await error_of(data.sync()) == weft::errc::closed);
    EXPECT(co_await error_of(read_some(data)) == weft::errc::closed);
    data = co_await file::open(directory / "data");
    ::close(data.native_handle());
    EXPECT(co_await error_of(data.close()) == std::errc::bad_file_descriptor);
  });
}

TEST_CASE("transfers on a file that time out have either happened or not") {
  const scratch_directory directory;
  const std::string bytes = numbered_bytes(600'000);
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto data = co_await file::open(directory / "data", file_mode::create_new);
    auto patience = 0us;
    const auto next_patience = [&] { return patience = (patience + 7us) % 300us; };
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view part = rest.substr(0, 5000);
      const auto error =
          co_await error_of(weft::with_timeout(next_patience(), data.write_all(part)));
      rest.remove_prefix(error ? data.resume_writes() : part.size());
    }
    co_await data.sync();
    data = co_await file::open(directory / "data");
    std::string all;
    for (char buffer[5000];;) {
      ::posix_fadvise(data.native_handle(), 0, 0, POSIX_FADV_DONTNEED);
      const auto got =
          co_await weft::attempt(weft::with_timeout(next_patience(), data.read(buffer)));
      if (got && *got == 0) break;
      if (got) all.append(buffer, *got);
    }
    EXPECT(all == bytes);
  });
}

TEST_CASE("file operations that wait for a blocking thread time out without any effect") {
  const std::string left =
      with_the_pool_held([](file& data, const std::string& path, flag& released) -> weft::task<> {
        const auto timed = [](auto operation) {
          return error_of(weft::with_timeout(1ms, std::move(operation)));
        };
        EXPECT(co_await timed(data.write_all("x")) == weft::errc::deadline);
        EXPECT(co_await timed(data.write_at("x", 9)) == weft::errc::deadline);
        EXPECT(co_await timed(data.truncate(9)) == weft::errc::deadline);
        EXPECT(co_await timed(weft::remove(path)) == weft::errc::deadline);
        released.set();
        co_await data.write_all("only");
        co_await data.close();
      });
  CHECK(left == "only");
}

TEST_CASE("closing a file fails what still waits for a blocking thread, without any effect") {
  const std::string left = with_the_pool_held(
      [](file& data, const std::string& /*path*/, flag& released) -> weft::task<> {
        std::vector<weft::task<std::error_code>> calls;
        calls.push_back(error_of(data.write_all("x")));
        calls.push_back(error_of(data.write_at("x", 9)));
        calls.push_back(error_of(data.truncate(9)));
        calls.push_back(error_of(data.sync()));
        auto waiting = weft::spawn(weft::when_all(calls));
        while (weft::this_executor().blocking_pool().queued() < 4) co_await weft::yield();
        auto closing = weft::spawn(error_of(data.close()));
        const auto errors = co_await waiting;
        EXPECT(std::count(errors.begin(), errors.end(), weft::errc::closed) == 4);
        released.set();
        const auto error = co_await closing;
        EXPECT(!error);
      });
  CHECK(left.empty());
}

TEST_CASE("a close that races with transfers and their timeouts ends each of them once") {
  const scratch_directory directory;
  weft::options chosen = scattered(2);
  chosen.blocking_threads = 1;
  weft::run(chosen, [&]() -> weft::task<> {
    std::mt19937_64 dice(seed());
    const std::string path = directory / "data";
    const auto timed = [&](auto operation) {
      const std::chrono::microseconds patience(dice() % 200);
      return error_of(weft::with_timeout(patience, std::move(operation)));
    };
    for (int round = 0; round < 150; ++round) {
      auto data = co_await file::open(path, file_mode::write);
      const auto close_soon = [&](std::chrono::microseconds delay) -> weft::task<> {
        co_await weft::sleep(delay);
        co_await data.close();
      };
      const std::chrono::microseconds delay(dice() % 60);
      const auto all = co_await weft::when_all(timed(data.size()), timed(data.write_at("x", 0)),
                                               timed(data.size()), close_soon(delay));
      for (const std::error_code error : {std::get<0>(all), std::get<1>(all), std::get<2>(all)})
        EXPECT(!error || error == weft::errc::closed || error == weft::errc::deadline);
      EXPECT(contents_of(path) == (std::get<1>(all) ? "" : "x"));
    }
  });
}

TEST_CASE("a FIFO waits for its first writer, and that wait can time out") {
  const scratch_directory directory;
  const std::string path = directory / "fifo";
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  weft::run([&]() -> weft::task<> {
    auto fifo = co_await file::open(path);
    EXPECT(co_await error_of(weft::with_timeout(1ms, read_some(fifo))) == weft::errc::deadline);
    const auto all = co_await weft::when_all(read_to_end(fifo), put(path, file_mode::write, "hi"));
    EXPECT(std::get<0>(all) == "hi");
  });
}
