// A TCP socket stays registered for edges on epoll. These are the ways in which that could lose a
// wake-up, each of which would hang.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::task;
using weft::tcp_stream;

namespace {

/// Without giving way, so that a single worker takes no event meanwhile.
void send_now(int fd, std::string_view bytes, int flags = 0) {
  EXPECT(::send(fd, bytes.data(), bytes.size(), flags) == std::ssize(bytes));
}

void block_until(int fd, short events) {
  pollfd entry{fd, events, 0};
  while (::poll(&entry, 1, -1) != 1) {
  }
}

/// A read that waits and is short, after which `near` is registered and known to be empty.
task<> settle(two_ends<tcp_stream>& ends) {
  auto reading = weft::spawn(read_some(ends.near));
  co_await until_pending(1);
  send_now(ends.far.native_handle(), "first");
  const std::string got = co_await reading;
  EXPECT(got == "first");
}

/// Whether any epoll set of this process holds the number.
bool is_registered(int fd) {
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fdinfo")) {
    std::ifstream facts(each.path());
    for (std::string word; facts >> word;)
      if (word == "tfd:" && facts >> word && word == std::to_string(fd)) return true;
  }
  return false;
}

/// Takes exactly `size` bytes, by reads of random sizes that may time out or be select arms.
task<std::string> take(tcp_stream& stream, std::size_t size, std::mt19937_64& dice) {
  std::string all;
  while (all.size() < size) {
    std::string buffer(1 + dice() % (dice() % 2 == 0 ? 64 : 30'000), '\0');
    const std::chrono::microseconds patience(dice() % 40);
    std::size_t count = 0;
    if (const auto way = dice() % 4; way == 0) {
      const auto outcome =
          co_await weft::attempt(weft::with_timeout(patience, stream.read(buffer)));
      if (outcome) count = *outcome;
    } else if (way == 1) {
      const auto winner = co_await weft::select(stream.read(buffer), weft::sleep(patience));
      if (winner.index() == 0) count = std::get<0>(winner);
    } else {
      count = co_await stream.read(buffer);
    }
    all.append(buffer, 0, count);
  }
  co_return all;
}

/// The next message goes out only after the last has come back, so no later edge hides a loss.
task<> converse(std::uint64_t seed) {
  std::mt19937_64 dice(seed);
  auto ends = co_await tcp_ends();
  ends.near.set_option(SOL_SOCKET, SO_SNDBUF, 8192);
  auto echoing = weft::spawn(echo(std::move(ends.far)));
  for (int round = 0; round < 150; ++round) {
    const std::string message = numbered_bytes(1 + dice() % (round % 50 == 0 ? 60'000 : 200));
    const auto both = co_await weft::when_all(take(ends.near, message.size(), dice),
                                              ends.near.write_all(message));
    EXPECT(std::get<0>(both) == message);
    if (dice() % 16 == 0) ends.near = tcp_stream::adopt(ends.near.release());
  }
  co_await ends.near.shutdown_write();
  co_await echoing;
}

}  // namespace

TEST_CASE("an end that arrives with the last bytes is read after them") {
  weft::run(undisturbed(1), []() -> task<> {
    auto ends = co_await tcp_ends();
    co_await settle(ends);
    send_now(ends.far.native_handle(), "last");
    ::shutdown(ends.far.native_handle(), SHUT_WR);
    block_until(ends.near.native_handle(), POLLRDHUP);
    const std::string rest = co_await read_to_end(ends.near);
    EXPECT(rest == "last");
  });
}

TEST_CASE("bytes behind an urgent mark, at which a read stops short, are read too") {
  weft::run(undisturbed(1), []() -> task<> {
    auto ends = co_await tcp_ends();
    ends.near.set_option(SOL_SOCKET, SO_OOBINLINE, true);
    co_await settle(ends);
    send_now(ends.far.native_handle(), "before!", MSG_OOB);
    block_until(ends.near.native_handle(), POLLPRI);
    std::string all;
    while (all.size() < 7) {
      const std::string part = co_await read_some(ends.near);
      all += part;
    }
    EXPECT(all == "before!");
  });
}

TEST_CASE("a read that was woken and lost its select leaves the wake-up to the next") {
  weft::run(undisturbed(1), []() -> task<> {
    auto first = co_await tcp_ends();
    auto second = co_await tcp_ends();
    co_await settle(first);
    co_await settle(second);
    auto choosing = weft::spawn([&]() -> task<> {
      char buffer[8];
      const auto winner = co_await weft::select(first.near.read(buffer), second.near.read(buffer));
      const std::string other = co_await read_some(winner.index() == 0 ? second.near : first.near);
      EXPECT(other == "x");
    });
    co_await until_pending(2);
    for (auto* each : {&first, &second}) {
      send_now(each->far.native_handle(), "x");
      block_until(each->near.native_handle(), POLLIN);
    }
    co_await choosing;
  });
}

TEST_CASE("readers on several workers share what arrives at once") {
  weft::run(scattered(3), []() -> task<> {
    auto ends = co_await tcp_ends();
    const auto read_one = [&]() -> task<> {
      char byte[1];
      const std::size_t count = co_await ends.near.read(byte);
      EXPECT(count == 1);
    };
    for (int round = 0; round < 300; ++round)
      co_await weft::when_all(read_one(), read_one(), ends.far.write_all("abc"), read_one());
  });
}

TEST_CASE("sockets that change worker and owner, under a reader and a writer, miss nothing") {
  weft::run(GENERATE(undisturbed(1), scattered(3)), []() -> task<> {
    std::vector<task<>> all(12);
    for (std::size_t index = 0; index < all.size(); ++index) all[index] = converse(seed() + index);
    co_await weft::when_all(all);
  });
}

TEST_CASE("reads, writes and select arms that are moved off stuck workers miss nothing") {
  weft::run(undisturbed(3), []() -> task<> {
    auto hog = weft::spawn([]() -> task<> {
      for (std::size_t round = 0;; ++round) {
        co_await weft::run_on(round % 3, []() -> task<> {
          std::this_thread::sleep_for(1500us);
          co_return;
        });
      }
    });
    std::vector<task<>> all(12);
    for (std::size_t index = 0; index < all.size(); ++index) all[index] = converse(seed() + index);
    co_await weft::when_all(all);
  });
}

TEST_CASE("a socket with the number of one that was registered gets its own wake-ups") {
  const bool lives_on = GENERATE(false, true);
  weft::run(undisturbed(1), [&]() -> task<> {
    auto old = co_await tcp_ends();
    auto fresh = co_await tcp_ends();
    co_await settle(old);
    const int number = old.near.native_handle();
    const weft::detail::unique_fd copy(lives_on ? ::dup(number) : -1);
    co_await old.near.close();
    EXPECT(::dup2(fresh.near.native_handle(), number) == number);
    fresh.near = tcp_stream::adopt(number);
    if (lives_on) send_now(old.far.native_handle(), "stale");
    for (int round = 0; round < 3; ++round) co_await settle(fresh);
  });
}

TEST_CASE("a socket that was released, or closed and lives on, ceases to be watched", "[native]") {
  const bool released = GENERATE(false, true);
  weft::run(undisturbed(1), [&]() -> task<> {
    auto gone = co_await tcp_ends();
    auto other = co_await tcp_ends();
    co_await settle(gone);
    const int number = gone.near.native_handle();
    const weft::detail::unique_fd kept(released ? gone.near.release() : ::dup(number));
    gone.near = {};
    auto bystander = weft::spawn(read_some(other.near));
    co_await until_pending(1);
    while (is_registered(number)) {
      send_now(gone.far.native_handle(), "x");
      co_await weft::sleep(10us);
    }
    co_await other.far.write_all("still watched");
    const std::string got = co_await bystander;
    EXPECT(got == "still watched");
  });
}
