// Adapts a callback API with `park`, so that it can be awaited, timed out and cancelled.

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <weft/weft.hpp>

namespace {

using namespace std::chrono_literals;

/// Stands for a library that knows nothing of Weft: it answers after a delay, on its own thread.
class price_service {
 public:
  using callback = std::function<void(std::error_code, int cents)>;
  using ticket = std::pair<std::chrono::steady_clock::time_point, unsigned>;

  ticket request(const std::string& item, callback answer) {
    const std::lock_guard held(mutex_);
    const ticket made(std::chrono::steady_clock::now() + (item == "truffle" ? 1h : 5ms), ++count_);
    requests_.emplace(made, std::pair(item, std::move(answer)));
    changed_.notify_one();
    return made;
  }

  /// False if it is too late, and the callback is or will be called.
  bool cancel(ticket made) {
    const std::lock_guard held(mutex_);
    return requests_.erase(made) > 0;
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock held(mutex_);
    while (changed_.wait(held, stop, [&] { return !requests_.empty(); }) &&
           !stop.stop_requested()) {
      const auto due = requests_.begin()->first.first;
      if (due > std::chrono::steady_clock::now()) {
        changed_.wait_until(held, stop, due, [&, seen = count_] { return count_ != seen; });
        continue;
      }
      const auto [item, answer] = std::move(requests_.extract(requests_.begin()).mapped());
      held.unlock();
      answer(item.empty() ? make_error_code(std::errc::invalid_argument) : std::error_code(),
             static_cast<int>(item.size()) * 25);
      held.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<ticket, std::pair<std::string, callback>> requests_;
  unsigned count_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

/// The adapter. A cancel takes the request back, or else waits for its answer, so none is lost.
weft::task<int> price_of(price_service& service, std::string item) {
  price_service::ticket ticket;
  const auto enrol = [&](const weft::waker<int>& waker) {
    ticket = service.request(item, [waker](std::error_code error, int cents) {
      error ? waker.fail(error) : waker.wake(cents);
    });
  };
  const auto abort = [&] {
    return service.cancel(ticket) ? weft::abort_result::withdrawn : weft::abort_result::will_wake;
  };
  co_return co_await weft::park<int>(enrol, abort);
}

weft::task<std::string> quote(price_service& service, std::string item,
                              std::chrono::milliseconds patience) {
  const auto cents = co_await weft::attempt(weft::with_timeout(patience, price_of(service, item)));
  if (!cents) co_return fmt::format("\"{}\": {}", item, cents.error().message());
  co_return fmt::format("\"{}\": {} cents", item, *cents);
}

}  // namespace

int main() try {
  price_service service;
  const auto [known, invalid, slow] = weft::run(weft::when_all(
      quote(service, "bread", 1min), quote(service, "", 1min), quote(service, "truffle", 50ms)));
  fmt::print("{}\n{}\n{}\n", known, invalid, slow);
} catch (const std::exception& error) {
  std::fprintf(stderr, "callback: %s\n", error.what());
  return 1;
}
