// While many sockets are busy, sends go through the ring together instead of one by one.

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::task;

namespace {

using unix_pair = two_ends<weft::unix_stream>;
constexpr std::size_t connections = 32;

/// Runs `reply(ends)` for many connections, whose reads have all ended in one poll.
template <class Reply>
void reply_in_a_batch(Reply reply) {
  weft::options chosen = undisturbed(1);
  chosen.knobs.submit_fault = nullptr;  // A refused submit would split the batch.
  weft::run(chosen, [&]() -> task<> {
    const auto session = [&](unix_pair& ends) -> task<> {
      const std::string request = co_await read_some(ends.near);
      EXPECT(request == "?");
      co_await reply(ends);
    };
    std::vector<unix_pair> all(connections);
    std::generate(all.begin(), all.end(), unix_ends);
    std::vector<task<>> sessions;
    sessions.reserve(all.size());
    for (unix_pair& each : all) sessions.push_back(session(each));
    auto serving = weft::spawn(weft::when_all(sessions));
    co_await until_pending(connections);
    co_await weft::sleep(1us);  // The kernel has them all after this.
    for (unix_pair& each : all) EXPECT(::write(each.far.native_handle(), "?", 1) == 1);
    co_await serving;
  });
}

}  // namespace

TEST_CASE("small replies to many sockets use the ring, if there is one, and all arrive") {
  reply_in_a_batch([first = true](unix_pair& ends) mutable -> task<> {
    const auto& io = *weft::this_executor().pool().workers[0]->io;
    const bool leads = std::exchange(first, false);
    const std::uint64_t before = io.submitted();
    co_await ends.near.write_all("in ", "pieces");
    if (leads && io.performs_io()) EXPECT(io.submitted() > before);
    const std::string reply = co_await read_some(ends.far);
    EXPECT(reply == "in pieces");
  });
}

TEST_CASE("batched sends that the kernel takes only in part go on in order") {
  const std::string bytes = numbered_bytes(300'000);
  reply_in_a_batch([&](unix_pair& ends) -> task<> {
    const auto both =
        co_await weft::when_all(write_and_end(ends.near, bytes), read_to_end(ends.far));
    EXPECT(std::get<1>(both) == bytes);
  });
}

TEST_CASE("a batched send that times out has written exactly what it says") {
  const std::string bytes = numbered_bytes(GENERATE(10U, 500'000U));
  reply_in_a_batch([&](unix_pair& ends) -> task<> {
    ends.near.set_option(SOL_SOCKET, SO_SNDBUF, 4096);
    const auto error = co_await error_of(weft::with_timeout(0s, ends.near.write_all(bytes)));
    EXPECT(bytes.size() == 10 ? !error : error == weft::errc::deadline);
    const std::size_t sent = error ? ends.near.resume_writes() : bytes.size();
    co_await ends.near.shutdown_write();
    const std::string got = co_await read_to_end(ends.far);
    EXPECT(sent > 0 && got == std::string_view(bytes).substr(0, sent));
  });
}

TEST_CASE("a batched send to a peer that has gone fails, and raises no signal") {
  reply_in_a_batch([](unix_pair& ends) -> task<> {
    ends.far = {};
    const auto error = co_await error_of(ends.near.write_all("x"));
    EXPECT(error == std::errc::broken_pipe);
  });
}

TEST_CASE("a send that is closed upon while it waits for its batch arrives if it succeeded") {
  reply_in_a_batch([](unix_pair& ends) -> task<> {
    const auto both =
        co_await weft::when_all(error_of(ends.near.write_all("x")), error_of(ends.near.close()));
    const std::error_code error = std::get<0>(both);
    const std::string got = co_await read_to_end(ends.far);
    EXPECT(error ? error == weft::errc::closed && got.empty() : got == "x");
  });
}
