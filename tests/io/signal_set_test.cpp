#include <unistd.h>

#include "io/sockets.hpp"

using namespace std::chrono_literals;
using namespace weft_test;

namespace {

auto handler_of(int number) {
  struct sigaction action{};
  ::sigaction(number, nullptr, &action);
  return action.sa_handler;
}

void own_handler(int /*number*/) {}

}  // namespace

TEST_CASE("a signal set that is made after other threads gets a signal sent to any of them") {
  flag over;
  std::thread bystander([&] { over.block(); });
  weft::run([&]() -> weft::task<> {
    weft::signal_set signals{SIGUSR1, SIGTERM};
    ::kill(::getpid(), SIGTERM);
    EXPECT(co_await signals.next() == SIGTERM);
    auto waiting = weft::spawn([&]() -> weft::task<int> { co_return co_await signals.next(); });
    co_await until_pending(1);
    ::pthread_kill(bystander.native_handle(), SIGUSR1);
    EXPECT(co_await waiting == SIGUSR1);
  });
  over.set();
  bystander.join();
}

TEST_CASE("every set gets a signal, and the last to die restores the earlier handling") {
  const auto original = std::signal(SIGUSR1, own_handler);
  weft::run([]() -> weft::task<> {
    weft::signal_set outer(SIGUSR1);
    {
      weft::signal_set inner(SIGUSR1, SIGUSR2);
      ::raise(SIGUSR1);
      EXPECT(co_await inner.next() == SIGUSR1);
      EXPECT(co_await outer.next() == SIGUSR1);
    }
    EXPECT(handler_of(SIGUSR2) == SIG_DFL);
    weft::signal_set moved = std::move(outer);
    ::raise(SIGUSR1);
    EXPECT(co_await moved.next() == SIGUSR1);
  });
  CHECK(std::signal(SIGUSR1, original) == own_handler);
}

TEST_CASE("repeats of a signal count once, and a flood of one hides no other") {
  weft::run([]() -> weft::task<> {
    weft::signal_set signals{SIGUSR1, SIGUSR2};
    ::raise(SIGUSR2);
    for (const int expected : {SIGUSR1, SIGUSR2, SIGUSR1}) {
      for (int repeat = 0; repeat < 3; ++repeat) ::raise(SIGUSR1);
      EXPECT(co_await signals.next() == expected);
    }
    EXPECT(co_await error_of(weft::with_timeout(1ms, signals.next())) == weft::errc::deadline);
  });
}

TEST_CASE("a signal is not lost to a timeout or to another arm of a select") {
  weft::run(scattered(2), []() -> weft::task<> {
    weft::signal_set signals{SIGUSR1};
    for (int round = 0; round < 100; ++round) {
      auto sender = weft::spawn([round]() -> weft::task<> {
        co_await weft::sleep(round * 2us);
        ::raise(SIGUSR1);
      });
      for (bool taken = false; !taken;) {
        if (round % 2 == 0) {
          const auto winner = co_await weft::select(signals.next(), weft::sleep(50us));
          taken = winner.index() == 0 && EXPECT(std::get<0>(winner) == SIGUSR1);
        } else {
          const auto error = co_await error_of(weft::with_timeout(50us, signals.next()));
          taken = !error;
        }
      }
      co_await sender;
    }
  });
}

TEST_CASE("sets can come and go while their signal keeps arriving") {
  const weft::signal_set keeper{SIGUSR1};
  const std::size_t before = open_descriptors();
  std::thread sender([] {
    for (int round = 0; round < 2000; ++round) ::kill(::getpid(), SIGUSR1);
    ::raise(SIGUSR1);
  });
  for (int round = 0; round < 2000; ++round) const weft::signal_set passing{SIGUSR1};
  sender.join();
  CHECK(open_descriptors() == before);
}

TEST_CASE("a signal that cannot be caught is refused, and nothing stays changed") {
  for (const int number : {SIGKILL, SIGSTOP, SIGSEGV, 0, -1, 1000}) {
    CHECK_THROWS_WITH(weft::signal_set(SIGUSR1, number),
                      contains("cannot catch signal " + std::to_string(number)));
    CHECK(handler_of(SIGUSR1) == SIG_DFL);
  }
  CHECK_THROWS_AS(weft::signal_set(std::span<const int>()), std::logic_error);
}
