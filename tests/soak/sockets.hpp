// An echo over a loopback or Unix connection. Each byte comes back once and in order, up to a
// reset.

#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <span>
#include <system_error>
#include <vector>

#include "soak/episode.hpp"

namespace soak {

class socket_episode {
 public:
  explicit socket_episode(dice& random)
      : random_(random), sent_(1 + random.below(1U << (10 + random.below(9)))) {
    for (char& each : sent_) each = static_cast<char>(random.below(256));
    if (!random.calm && random.one_in(3)) reset_after_ = random.below(sent_.size());
  }

  task<> run() {
    if (random_.one_in(2)) {
      auto ends = weft::unix_stream::pair();
      ends.first.set_option(SOL_SOCKET, SO_SNDBUF, 4096);  // So that writes wait, and are torn.
      co_await converse(ends.first, ends.second);
    } else {
      auto listener = weft::tcp_listener::bind("127.0.0.1:0");
      dice accepting = random_.split();
      auto ends = co_await weft::when_all(weft::tcp_stream::connect(listener.local_address()),
                                          persist(accepting, [&] { return listener.accept(); }));
      co_await converse(std::get<0>(ends), std::get<1>(ends));
    }
  }

 private:
  using stream = weft::detail::socket_stream;
  static constexpr std::size_t most_at_once = 32'768;

  task<> converse(stream& client, stream& server) {
    co_await weft::when_all(until_reset(speak(client, random_.split())),
                            until_reset(echo(server, random_.split())),
                            listen(client, random_.split()));
    // An orderly close would leave a port in TIME_WAIT, and a long soak would use them all up.
    if (!was_reset_) co_await client.reset();
  }

  task<> until_reset(task<> talk) {
    const auto ended = co_await weft::attempt(std::move(talk));
    if (!ended && !was_reset_) fail("a connection broke: " + ended.error().message());
  }

  task<> speak(stream& client, dice random) {
    co_await write(client, sent_, random);
    co_await client.shutdown_write();
  }

  task<> echo(stream& server, dice random) {
    std::vector<char> buffer(1 + random.below(most_at_once));
    for (std::size_t echoed = 0;;) {
      const std::size_t count = co_await persist(random, [&] { return server.read(buffer); });
      if (count == 0) {
        check(echoed == sent_.size() || was_reset_, "a byte was lost");
        co_return;
      }
      const auto piece = std::span(buffer).first(count);
      expect(echoed, piece);
      co_await write(server, piece, random);
    }
  }

  task<> listen(stream& client, dice random) {
    std::vector<char> buffer(1 + random.below(most_at_once));
    for (std::size_t heard = 0; heard < sent_.size();) {
      if (heard >= reset_after_) {
        was_reset_ = true;
        resets.add();
        co_await client.reset();
        co_return;
      }
      const std::size_t count = co_await persist(random, [&] { return client.read(buffer); });
      check(count != 0, "a stream ended early");
      expect(heard, std::span(buffer).first(count));
      bytes.add(count);
    }
  }

  static task<> write(stream& to, std::span<const char> rest, dice& random) {
    while (!rest.empty()) {
      const auto piece = rest.first(std::min(rest.size(), 1 + random.below(most_at_once)));
      std::size_t count = piece.size();
      if (random.calm || random.one_in(2)) {
        count = co_await persist(random, [&] { return to.write_some(piece); });
      } else {
        const auto written =
            co_await weft::attempt(weft::with_timeout(random.moment(), to.write_all(piece)));
        if (written.error() == weft::errc::deadline) {
          timeouts.add();
          count = to.resume_writes();
        } else {
          written.value();
        }
      }
      if (planted == "lost-byte" && count < rest.size()) ++count;
      if (planted == "repeated-byte" && count > 1) --count;
      rest = rest.subspan(count);
    }
  }

  void expect(std::size_t& position, std::span<const char> piece) const {
    const auto due = std::span(sent_).subspan(position);
    check(piece.size() <= due.size() && std::equal(piece.begin(), piece.end(), due.begin()),
          "a byte was lost or repeated");
    position += piece.size();
  }

  dice& random_;
  std::vector<char> sent_;
  std::size_t reset_after_ = SIZE_MAX;
  std::atomic<bool> was_reset_{false};
};

}  // namespace soak
