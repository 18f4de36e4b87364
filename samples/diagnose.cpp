// Four programs that go wrong, and what Weft says about each. See docs/diagnosing.md.
//
// Usage: diagnose leak|cycle|blocking|poll

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <string>
#include <string_view>
#include <thread>
#include <weft/weft.hpp>

using namespace std::chrono_literals;

namespace {

// A leaked waiter: each request gives up on its backend, which then has nobody to send to.

weft::task<> ask_backend(weft::channel<int> reply, const weft::event& too_late) {
  co_await weft::sleep(20ms);
  co_await too_late.wait();  // This only makes the bad luck certain.
  co_await reply.send(42);   // The fault of "leak".
}

weft::task<> handle_request(const weft::event& too_late) {
  weft::channel<int> reply(0);
  weft::spawn({.name = "backend"}, ask_backend(reply, too_late)).detach();
  auto answer = co_await weft::attempt(weft::with_timeout(0ms, reply.recv()));
  if (answer) std::puts("answered in time");
}

void leak() {
  weft::event too_late;
  // With no other task left, the leak passes for a deadlock, which tells when all have got stuck.
  std::promise<void> stuck;
  weft::executor ex({.workers = 2,
                     .on_deadlock = [&](const weft::deadlock_report&) { stuck.set_value(); },
                     .deadlock_delay = 50ms});
  ex.run([&]() -> weft::task<> {
    for (int request = 0; request < 1000; ++request) co_await handle_request(too_late);
    too_late.set();
  });
  stuck.get_future().wait();
  fmt::print("{}", ex.dump());
}

// A lock cycle: two transfers lock the same accounts in opposite orders.

weft::task<> transfer(weft::mutex& from, weft::mutex& to, weft::channel<bool> meeting) {
  auto first = co_await from.lock();
  // The first to come here waits for the other, which only makes the bad luck certain.
  co_await weft::select(meeting.send(true), meeting.recv());
  auto second = co_await to.lock();  // The fault of "cycle".
}

void cycle() {
  weft::mutex savings;
  weft::mutex current;
  const weft::channel<bool> meeting(0);

  std::promise<std::string> report;
  // Without a handler, it goes to standard error. A task that waits long for this thread to spawn
  // its partner is reported too, as a possible deadlock.
  weft::executor ex({.workers = 2, .on_deadlock = [&](const weft::deadlock_report& found) {
                       if (found.has_lock_cycle) report.set_value(found.text);
                     }});
  ex.spawn({.name = "save"}, transfer(current, savings, meeting)).detach();
  ex.spawn({.name = "withdraw"}, transfer(savings, current, meeting)).detach();
  fmt::print("{}", report.get_future().get());
}

// A blocking call on a worker, where `weft::blocking` belongs.

weft::task<> load_settings(const std::atomic<bool>& reported) {
  co_await weft::sleep(1ms);  // The fault of "blocking" follows this await.
  while (!reported) std::this_thread::sleep_for(500ms);
}

void blocking() {
  std::atomic<bool> reported{false};
  // It prints as the default does. A slow start is a stall too, but has no await to name.
  weft::executor ex({.workers = 1, .on_stall = [&](const weft::stall_report& found) {
                       std::fputs(found.text.c_str(), stderr);
                       if (found.last_await.line() != 0) reported = true;
                     }});
  ex.spawn({.name = "settings"}, load_settings(reported)).get();
}

// A busy poll: it holds nobody up, so there is no stall, but it burns a core.

weft::task<> await_flag(const std::atomic<bool>& flag) {
  while (!flag) co_await weft::yield();  // The fault of "poll".
}

void poll() {
  std::atomic<bool> flag{false};
  weft::executor ex({.workers = 1});
  auto poller = ex.spawn({.name = "poller"}, await_flag(flag));
  ex.run(weft::sleep(200ms));
  const weft::executor_stats stats = ex.stats();
  fmt::print("{} yields and {} sleeps in {} ms of busy time\n{}", stats.yields, stats.sleeps,
             stats.busy_time / 1ms, ex.dump());
  flag = true;
  poller.get();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == "leak") {
    leak();
  } else if (mode == "cycle") {
    cycle();
  } else if (mode == "blocking") {
    blocking();
  } else if (mode == "poll") {
    poll();
  } else {
    std::fputs("Usage: diagnose leak|cycle|blocking|poll\n", stderr);
    return 2;
  }
}
