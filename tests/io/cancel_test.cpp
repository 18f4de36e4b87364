// Cancellation, timeouts, lost selects and closing, against operations that a reactor holds.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::errc;
using weft::task;

namespace {

task<> trickle(weft::unix_stream& stream, std::string_view data) {
  std::mt19937_64 random(seed());
  while (!data.empty()) {
    const std::string_view piece = data.substr(0, 1 + random() % 40);
    co_await stream.write_all(piece);
    data.remove_prefix(piece.size());
    co_await weft::sleep(std::chrono::microseconds(random() % 100));
  }
  co_await stream.shutdown_write();
}

}  // namespace

TEST_CASE("reads that time out or lose a select drop no byte") {
  const bool by_select = GENERATE(false, true);
  weft::run(scattered(3), [&]() -> task<> {
    const std::string data = numbered_bytes(20'000);
    auto ends = unix_ends();
    auto writer = weft::spawn(trickle(ends.far, data));
    std::mt19937_64 random(seed() + 1);
    std::string got;
    for (std::optional<std::size_t> count; count != 0U;) {
      const std::chrono::microseconds patience(random() % 80);
      char buffer[32];
      count.reset();
      if (by_select) {
        const auto won = co_await weft::select(ends.near.read(buffer), weft::sleep(patience));
        if (won.index() == 0) count = std::get<0>(won);
      } else {
        const auto read =
            co_await weft::attempt(weft::with_timeout(patience, ends.near.read(buffer)));
        if (read) count = *read;
      }
      got.append(buffer, count.value_or(0));
    }
    EXPECT(got == data);
    co_await writer;
  });
}

TEST_CASE("a zero timeout tries a read once") {
  weft::run([]() -> task<> {
    auto ends = unix_ends();
    char buffer[8];
    for (int round = 0; round < 50; ++round) {
      co_await ends.far.write_all("x");
      const auto ready = co_await error_of(weft::with_timeout(0s, ends.near.read(buffer)));
      const auto silent = co_await error_of(weft::with_timeout(0s, ends.near.read(buffer)));
      EXPECT(!ready && silent == errc::deadline);
    }
  });
}

TEST_CASE("accepts that time out or lose a select drop no connection") {
  const std::size_t before = open_descriptors();
  weft::run(scattered(3), []() -> task<> {
    constexpr int clients = 300;
    auto listener = weft::tcp_listener::bind("127.0.0.1:0");
    auto dialer = weft::spawn([&]() -> task<> {
      for (int client = 0; client < clients; ++client) {
        co_await weft::tcp_stream::connect(listener.local_address());
        co_await weft::sleep(20us);
      }
    });
    for (int served = 0; served < clients;) {
      if (served % 2 == 0) {
        const auto peer = co_await weft::attempt(weft::with_timeout(20us, listener.accept()));
        served += peer ? 1 : 0;
      } else {
        const auto won = co_await weft::select(listener.accept(), weft::sleep(20us));
        served += won.index() == 0 ? 1 : 0;
      }
    }
    co_await dialer;
  });
  CHECK(open_descriptors() == before);
}

TEST_CASE("the kernel leaves a buffer alone once its read has ended") {
  weft::run([]() -> task<> {
    auto ends = unix_ends();
    std::array<char, 4> buffer{};
    const auto read = [&]() -> task<> {
      const at_scope_exit fill([&] { buffer.fill('#'); });
      co_await ends.near.read(buffer);
    };
    const auto fail_later = []() -> task<> {
      co_await until_pending(1);
      throw std::runtime_error("sibling");
    };
    for (int route = 0; route < 3; ++route) {
      buffer.fill(0);
      if (route == 0) {
        auto reader = weft::spawn(read);
        co_await until_pending(1);
        reader.cancel();
        co_await reader.finished();
      } else if (route == 1) {
        co_await error_of(weft::with_timeout(1ms, read));
      } else {
        co_await ending_of(weft::when_all(read, fail_later));
      }
      co_await ends.far.write_all("data");
      const std::string got = co_await read_some(ends.near);
      EXPECT(got == "data" && std::string_view(buffer.data(), 4) == "####");
    }
  });
}

TEST_CASE("a read is cancelled from another worker, and from a thread while workers sleep") {
  weft::executor ex(undisturbed(2, false));
  auto ends = unix_ends();
  for (const bool from_a_worker : {true, false}) {
    auto reader = ex.spawn({.worker = 0}, read_some(ends.near));
    ex.run(until_pending(1));
    until_threads_sleep();
    const auto cancel = [&]() -> task<> { co_return reader.cancel(); };
    from_a_worker ? ex.spawn({.worker = 1}, cancel).get() : reader.cancel();
    CHECK(ended_by_cancellation(reader));
  }
}

TEST_CASE("every wait for I/O ends, whenever its cancel comes") {
  const std::size_t before = open_descriptors();
  weft::run(scattered(3), []() -> task<> {
    auto ends = unix_ends();
    auto listener = weft::tcp_listener::bind("127.0.0.1:0");
    auto crowded = weft::tcp_listener::bind("127.0.0.1:0", {.backlog = 0});
    const auto first_in_line = co_await weft::tcp_stream::connect(crowded.local_address());
    auto udp = weft::udp_socket::bind("127.0.0.1:0");
    const std::string large(1'000'000, 'x');
    co_await error_of(weft::with_timeout(0s, ends.near.write_all(large)));
    ends.near.resume_writes();
    std::array<std::array<char, 8>, 3> buffers;
    for (int round = 0; round < 200; ++round) {
      auto all = weft::spawn(weft::when_all(
          ends.near.read(buffers[0]), ends.near.write_all("a"), ends.near.write_all("b"),
          listener.accept(), udp.recv(buffers[1]),
          weft::tcp_stream::connect(crowded.local_address()),
          weft::select(ends.near.read(buffers[2]), ends.near.hung_up(), listener.accept())));
      for (int turn = 0; turn < round % 20; ++turn) co_await weft::yield();
      all.cancel();
      const auto outcome = co_await weft::attempt(std::move(all));
      EXPECT(!outcome && outcome.error() == std::errc::operation_canceled);
    }
  });
  CHECK(open_descriptors() == before);
}

TEST_CASE("a select over many reads takes from exactly one") {
  weft::run(scattered(2), []() -> task<> {
    std::vector<two_ends<weft::unix_stream>> all(400);
    std::generate(all.begin(), all.end(), unix_ends);
    char buffer[8];
    for (std::size_t round = 0; round < 10; ++round) {
      const std::size_t one = round * 37;
      auto sender = weft::spawn([&]() -> task<> {
        co_await weft::sleep(1ms);
        co_await all[one].far.write_all("x");
        co_await all[one + 1].far.write_all("y");
      });
      std::size_t sum = 0;
      for (int message = 0; message < 2; ++message) {
        std::vector<decltype(all[0].near.read(buffer))> arms;
        arms.reserve(all.size());
        for (auto& each : all) arms.push_back(each.near.read(buffer));
        const auto won = co_await weft::select_range(arms);
        EXPECT(won.value == 1 && buffer[0] == (won.index == one ? 'x' : 'y'));
        sum += won.index;
      }
      EXPECT(sum == 2 * one + 1);
      co_await sender;
    }
  });
}

TEST_CASE("closing or destroying a socket ends what is pending on other workers") {
  const bool destroy = GENERATE(false, true);
  weft::run(undisturbed(3), [&]() -> task<> {
    const std::string large(4'000'000, 'x');
    char buffer[8];
    auto ends = unix_ends();
    auto reader = weft::spawn({.worker = 1}, error_of(ends.near.read(buffer)));
    auto writer = weft::spawn({.worker = 2}, error_of(ends.near.write_all(large)));
    auto selecter = weft::spawn({.worker = 0}, error_of(weft::select(ends.near.hung_up())));
    co_await until_pending(3);
    if (destroy) {
      ends.near = {};
    } else {
      co_await ends.near.close();
      const std::string later = co_await ending_of(ends.near.read(buffer));
      EXPECT(holds(later, "read from") && holds(later, "closed"));
    }
    for (auto* pending : {&reader, &writer, &selecter}) {
      const std::error_code error = co_await *pending;
      EXPECT(error == errc::closed);
    }
    const std::string seen = co_await read_to_end(ends.far);
    EXPECT(seen.size() < large.size());
  });
}

TEST_CASE("a listener's port is free once its close has finished") {
  weft::run(scattered(3), []() -> task<> {
    auto listener = weft::tcp_listener::bind("127.0.0.1:0");
    for (int round = 0; round < 50; ++round) {
      auto acceptor = weft::spawn(error_of(listener.accept()));
      co_await until_pending(1);
      co_await listener.close();
      listener = weft::tcp_listener::bind(listener.local_address());
      const std::error_code error = co_await acceptor;
      EXPECT(error == errc::closed);
    }
  });
}

TEST_CASE("a request for a closed socket never touches the next owner of its number") {
  weft::run(undisturbed(1), []() -> task<> {
    for (int round = 0; round < 50; ++round) {
      auto old = unix_ends();
      two_ends<weft::unix_stream> fresh;
      char buffer[8];
      const auto replace = [&]() -> task<> {
        old = {};  // The read is queued, and the kernel has not seen it.
        fresh = unix_ends();
        co_await fresh.near.write_all("new");
        co_await fresh.far.write_all("new");
      };
      const auto results = co_await weft::when_all(weft::attempt(old.near.read(buffer)), replace);
      EXPECT(!std::get<0>(results) || *std::get<0>(results) == 0);
      const auto got = co_await weft::when_all(read_some(fresh.near), read_some(fresh.far));
      EXPECT(got == std::tuple("new", "new"));
    }
  });
}

TEST_CASE("a closed socket that lives on elsewhere never wakes the next owner of its number") {
  weft::run(undisturbed(1), []() -> task<> {
    auto old = unix_ends();
    const int number = old.near.native_handle();
    const weft::descriptor elsewhere(::dup(number));  // As a forked child would have it.
    co_await weft::select(old.near.hung_up(), weft::sleep(1ms));
    co_await old.near.close();
    auto fresh = unix_ends();
    EXPECT(fresh.near.native_handle() == number);
    const auto hang_up = [&]() -> task<> {
      co_await weft::sleep(1ms);
      co_await old.far.close();
    };
    const auto results =
        co_await weft::when_all(error_of(weft::with_timeout(10ms, fresh.near.hung_up())), hang_up);
    EXPECT(std::get<0>(results) == errc::deadline);
  });
}

TEST_CASE("close takes effect when awaited, as a clean-up, or when dropped on a plain thread") {
  auto ends = unix_ends();
  weft::run([&]() -> task<> {
    co_await weft::finally(ends.near.write_all("last"), ends.near.close());
    const std::string all = co_await read_to_end(ends.far);
    EXPECT(all == "last");
    co_await ends.near.close();
  });
  ends.far.close();
  CHECK(ends.far.native_handle() == -1);
}

TEST_CASE("an executor ends with I/O in flight, and its sockets serve the next one") {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  std::array<two_ends<weft::unix_stream>, 6> all;
  std::generate(all.begin(), all.end(), unix_ends);
  std::atomic<int> alive = 0;
  const auto read = [](weft::unix_stream* stream, counted /*held*/) -> task<> {
    co_await read_some(*stream);
  };
  {
    weft::executor ex(undisturbed(3));
    for (unsigned index = 0; index < all.size(); ++index)
      ex.spawn({.worker = index % 3}, read, &all[index].near, counted(alive)).detach();
    ex.spawn(listener.accept()).detach();
    ex.run(until_pending(all.size() + 1));
  }
  CHECK(alive == 0);
  weft::executor next;
  for (auto& each : all) {
    next.run(each.far.write_all("after"));
    CHECK(next.run(read_some(each.near)) == "after");
  }
}
