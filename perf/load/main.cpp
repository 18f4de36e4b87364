// The one load client for every server. It is told the server's `port` on loopback, and its `pid`
// so that it can read the server's CPU time from outside.
#include "load/connection.hpp"
#include "support/clocks.hpp"
#include "support/server.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>

namespace {

using namespace perf;
using namespace std::chrono_literals;

std::deque<connection> connect_all(const arguments& given, int type = SOCK_STREAM) {
  std::deque<connection> all;
  for (std::size_t left = given.number("connections"); left > 0; --left)
    all.emplace_back(given.number("port"), type);
  return all;
}

std::int64_t length_ns(const arguments& given) {
  return static_cast<std::int64_t>(given.number("ms")) * 1'000'000;
}

std::int64_t server_cpu_ns(const arguments& given) {
  clockid_t clock{};
  check(clock_getcpuclockid(static_cast<pid_t>(given.number("pid")), &clock) == 0,
        "the server's CPU time can be read");
  return read_clock(clock);
}

/// Repeats `pass`, which makes `requests` requests, and reports what each cost the server.
void measure_server(const arguments& given, std::size_t requests,
                    const std::function<void()>& pass) {
  constexpr std::size_t warm_up_passes = 3;
  for (std::size_t index = 0; index < warm_up_passes; ++index) pass();
  const std::int64_t start_cpu = server_cpu_ns(given);
  const std::int64_t start = now_ns();
  const std::int64_t end = start + length_ns(given);
  double timed = 0;
  do {
    pass();
    timed += static_cast<double>(requests);
  } while (now_ns() < end);
  report({{"per_second", timed * 1e9 / static_cast<double>(now_ns() - start)},
          {"cpu_ns", static_cast<double>(server_cpu_ns(given) - start_cpu) / timed},
          {"requests", timed + static_cast<double>(warm_up_passes * requests)}});
}

/// Keeps one request in flight on each connection. Visiting them in turn needs no readiness calls,
/// which leaves the client faster than the servers it loads.
void saturate(const arguments& given, std::deque<connection>& all) {
  std::vector<std::byte> request(given.number("bytes"));
  std::vector<std::byte> reply(request.size());
  check(request.size() >= sizeof(std::size_t), "a request has room for its serial number");
  std::ranges::generate(request, [next = 0U]() mutable { return std::byte(next++ % 251); });
  const auto numbered = [&](std::size_t serial) -> const std::vector<std::byte>& {
    std::memcpy(request.data(), &serial, sizeof serial);
    return request;
  };
  std::size_t sent = 0;
  for (connection& each : all) each.write_all(numbered(sent++));
  measure_server(given, all.size(), [&] {
    for (connection& each : all) {
      each.read_exact(reply);
      check(reply == numbered(sent - all.size()), "the reply equals the request");
      each.write_all(numbered(sent++));
    }
  });
}

void echo(const arguments& given) {
  auto all = connect_all(given);
  saturate(given, all);
}

void udp(const arguments& given) {
  auto all = connect_all(given, SOCK_DGRAM);
  saturate(given, all);
}

void tls(const arguments& given) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_read_ahead(context.get(), 1);
  auto all = connect_all(given);
  for (connection& each : all) each.start_tls(context.get());
  saturate(given, all);
}

void greetings(const arguments& given) {
  measure_server(given, given.number("connections"), [&] {
    for (connection& each : connect_all(given)) {
      std::array<std::byte, 1> greeting{};
      each.read_exact(greeting);
      check(greeting[0] == std::byte{'w'}, "the greeting is w");
    }
  });
}

struct paced_request {
  std::int64_t cost_ns = 0;
  std::int64_t due_ns = 0;
  std::array<std::byte, small_message - 2 * sizeof(std::int64_t)> padding{};
};

/// Sends `rate` requests a second whether or not replies come, and times each from when it was due,
/// so that a stalled server cannot hide its stall by slowing the client. Only the fast ones count.
void paced(const arguments& given) {
  constexpr std::size_t slow_one_in = 101;
  constexpr std::int64_t patience_ns = 10'000'000'000;
  const auto fast_ns = static_cast<std::int64_t>(given.number("fast_ns"));
  const auto slow_ns = static_cast<std::int64_t>(given.number("slow_ns"));
  const auto gap_ns = static_cast<std::int64_t>(1'000'000'000 / given.number("rate"));
  const auto total = static_cast<std::size_t>(length_ns(given) / gap_ns);
  auto all = connect_all(given);
  std::vector<pollfd> watched;
  watched.reserve(all.size());
  for (const connection& each : all) watched.push_back({each.descriptor(), POLLIN, 0});
  prctl(PR_SET_TIMERSLACK, 1);

  std::vector<std::int64_t> delays;
  std::int64_t due = now_ns();
  for (std::size_t sent = 0, answered = 0; answered < total;) {
    for (; sent < total && due <= now_ns(); ++sent, due += gap_ns) {
      const paced_request request{sent % slow_one_in == 0 ? slow_ns : fast_ns, due};
      all[sent % all.size()].write_all(std::as_bytes(std::span(&request, 1)));
    }
    const std::int64_t wait_ns = sent < total ? std::max(due - now_ns(), 0L) : patience_ns;
    const timespec wait{wait_ns / 1'000'000'000, wait_ns % 1'000'000'000};
    const int ready = ppoll(watched.data(), watched.size(), &wait, nullptr);
    check(ready > 0 || sent < total, "every request is answered");
    for (std::size_t index = 0; ready > 0 && index < all.size(); ++index) {
      if (watched[index].revents == 0) continue;
      paced_request reply;
      all[index].read_exact(std::as_writable_bytes(std::span(&reply, 1)));
      check(reply.due_ns > 0 && reply.due_ns < due, "the reply equals a request");
      ++answered;
      if (reply.cost_ns == fast_ns) delays.push_back(now_ns() - reply.due_ns);
    }
  }
  report_distribution(std::move(delays));
}

/// The first byte starts the server's hog. The server answers the second with the time it read it.
void stuck_read(const arguments& given) {
  const std::array<std::byte, 1> signal{};
  const std::chrono::milliseconds hog(given.number("hog_ms"));
  connection server(given.number("port"));
  std::vector<std::int64_t> delays(given.number("samples"));
  for (std::int64_t& delay : delays) {
    std::this_thread::sleep_for(5ms);
    server.write_all(signal);
    std::this_thread::sleep_for(5ms);
    const std::int64_t sent = calendar_ns();
    server.write_all(signal);
    std::int64_t seen = 0;
    server.read_exact(std::as_writable_bytes(std::span(&seen, 1)));
    check(seen >= sent, "a byte is read after it is sent");
    delay = seen - sent;
    std::this_thread::sleep_for(hog - std::chrono::nanoseconds(calendar_ns() - sent));
  }
  report_distribution(std::move(delays));
}

double server_context_switches(const arguments& given) {
  double total = 0;
  const std::filesystem::path threads = "/proc/" + given.text("pid") + "/task";
  for (const auto& thread : std::filesystem::directory_iterator(threads)) {
    std::ifstream status(thread.path() / "status");
    for (std::string word; status >> word;)
      if (word.ends_with("ctxt_switches:") && status >> word) total += std::stod(word);
  }
  return total;
}

void idle(const arguments& given) {
  auto all = connect_all(given);
  std::array<std::byte, 1> probe{};
  for (connection& each : all) {
    each.write_all(probe);
    each.read_exact(probe);
  }
  std::this_thread::sleep_for(100ms);
  const double start_switches = server_context_switches(given);
  const std::int64_t start_cpu = server_cpu_ns(given);
  std::this_thread::sleep_for(std::chrono::nanoseconds(length_ns(given)));
  report({{"cpu_ns", static_cast<double>(server_cpu_ns(given) - start_cpu)},
          {"wakeups", server_context_switches(given) - start_switches}});
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"echo", echo},
                   {"udp", udp},
                   {"tls", tls},
                   {"accept", greetings},
                   {"skewed", paced},
                   {"granularity", paced},
                   {"stuck-read", stuck_read},
                   {"idle", idle}});
}
