// A chat server. The room is one `broadcast`, which never waits for a subscriber and keeps a fixed
// number of lines, so a client that reads slowly delays nobody and makes nothing grow. Each client
// is one task, which selects between what it says and what it hears.

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/linger.hpp"
#include "support/until_signal.hpp"

namespace {

using namespace std::chrono_literals;

constexpr const char* usage = R"(Usage: chat ADDRESS [OPTION]...

Runs a chat room on ADDRESS, which is HOST:PORT, until SIGINT or SIGTERM. A client's first line is
its nickname. A line ends in LF or CRLF, and may have 512 bytes before that.

  --timeout MS  how long a client may take to give its nickname, or to accept a write (30000)
  --grace MS    how long stopping waits for the clients (1000)
)";

constexpr std::size_t line_limit = 512;
constexpr std::size_t name_limit = 16;
constexpr std::size_t kept_lines = 1024;  // How far a client may fall behind and miss nothing.
constexpr std::size_t batch_bytes = 16384;
constexpr int send_buffer_bytes = 65536;  // The kernel would let it grow to megabytes.

struct room {
  std::chrono::milliseconds timeout;
  weft::broadcast<std::string> lines{kept_lines};
  std::mutex lock{};  // For `names`. No await happens under it, so it need not be Weft's.
  std::set<std::string> names{};
};

/// Holds a nickname, if it was free. The destructor gives the notice, so it goes out however the
/// client's task ends.
class membership {
 public:
  membership(room& place, std::string name) : room_(place), name_(std::move(name)) {
    const std::lock_guard held(room_.lock);
    admitted_ = room_.names.insert(name_).second;
    if (!admitted_) return;
    heard = room_.lines.subscribe();
    room_.lines.send(fmt::format("* {} joined\n", name_));
  }
  membership(const membership&) = delete;
  membership& operator=(const membership&) = delete;

  ~membership() {
    if (!admitted_) return;
    const std::lock_guard held(room_.lock);
    room_.names.erase(name_);
    room_.lines.send(fmt::format("* {} left\n", name_));
  }

  bool admitted() const { return admitted_; }

  void say(std::string line) const {
    // Control characters would let a client redraw the others' terminals.
    std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
    room_.lines.send(fmt::format("{}: {}\n", name_, line));
  }

  weft::subscriber<std::string> heard;

 private:
  room& room_;
  std::string name_;
  bool admitted_ = false;
};

bool is_nickname(const std::string& name) {
  const auto allowed = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  return !name.empty() && name.size() <= name_limit && std::ranges::all_of(name, allowed);
}

std::string gap_notice(const weft::subscriber<std::string>& heard) {
  return fmt::format("* you have missed {} lines so far\n", heard.missed());
}

/// Appends the lines that are waiting, so that one write takes many.
std::string with_backlog(std::string text, weft::subscriber<std::string>& heard) {
  try {
    while (text.size() < batch_bytes) {
      const auto line = heard.try_recv();
      if (!line) break;
      text += *line;
    }
  } catch (const std::system_error&) {  // It can only be `errc::lagged`.
    text += gap_notice(heard);
  }
  return text;
}

/// Gives the last words for the client.
weft::task<std::string> converse(weft::tcp_stream& peer, room& place) try {
  constexpr const char* stopping = "* the server is stopping\n";
  weft::buffered_reader input(peer);
  co_await peer.write_all("* your nickname?\n");
  const auto first = co_await weft::with_timeout(
      place.timeout, weft::select(input.read_line(line_limit), weft::draining().wait()));
  if (first.index() == 1) co_return stopping;
  const auto& name = std::get<0>(first);
  if (!name) co_return "";
  if (!is_nickname(*name))
    co_return fmt::format("* a nickname has 1 to {} letters, digits or underscores\n", name_limit);

  membership member(place, *name);
  if (!member.admitted()) co_return "* that nickname is taken\n";
  for (;;) {
    auto next = co_await weft::attempt(
        weft::select(input.read_line(line_limit), member.heard.recv(), weft::draining().wait()));
    std::string text;
    if (next.error() == weft::errc::lagged) {
      text = gap_notice(member.heard);
    } else if (next->index() == 0) {  // This throws any other error.
      auto& line = std::get<0>(*next);
      if (!line) co_return with_backlog("", member.heard);
      member.say(std::move(*line));
    } else if (next->index() == 1) {
      text = std::get<1>(*next).value();
    } else {
      co_return stopping;
    }
    // A speaker hears itself, so it can speak no faster than it reads.
    text = with_backlog(std::move(text), member.heard);
    co_await weft::with_timeout(place.timeout, peer.write_all(text));
  }
} catch (const std::system_error& error) {
  if (error.code() != weft::errc::too_long) throw;
  co_return fmt::format("* a line may have {} bytes\n", line_limit);
}

weft::task<> attend(weft::tcp_stream peer, room& place) try {
  peer.set_option(SOL_SOCKET, SO_SNDBUF, send_buffer_bytes);
  const std::string last_words = co_await converse(peer, place);
  co_await weft::with_timeout(place.timeout, peer.write_all(last_words));
  co_await sample::linger(peer);
} catch (const std::system_error& error) {
  // Other errors mean that the client has gone.
  if (error.code() == weft::errc::deadline)
    fmt::print(stderr, "chat: client {}: too slow\n", peer.peer_address());
}

weft::task<> serve_room(weft::tcp_listener& listener, std::chrono::milliseconds timeout,
                        std::chrono::milliseconds grace) {
  room place{timeout};
  const auto handler = [&](weft::tcp_stream peer) { return attend(std::move(peer), place); };
  co_await weft::serve(listener, handler, {.max_connections = 10'000, .grace = grace});
}

void start(sample::command_line& given) {
  const auto timeout = given.milliseconds("--timeout", 30s);
  const auto grace = given.milliseconds("--grace", 1s);
  const std::string where = given.operand("ADDRESS");
  given.finish();
  auto listener = weft::tcp_listener::bind(where);
  weft::run(sample::until_signal(listener.local_address(), serve_room(listener, timeout, grace)));
}

}  // namespace

int main(int argc, char** argv) { return sample::run_main("chat", usage, {argc, argv}, start); }
