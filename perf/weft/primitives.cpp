// One use of each remaining primitive.
#include "harness.hpp"

#include <ranges>
#include <stop_token>

namespace {

using namespace perf;

/// Times `work(count)`, a task that does `count` operations and gives how many took effect.
template <weft::task<std::size_t> (*Work)(std::size_t)>
weft::task<> timed(const arguments& given) {
  const std::size_t count = given.number("ops");
  for (meter timing(given, count); timing.next();) {
    const std::size_t done = co_await Work(count);
    check(done == count, "every operation took effect");
  }
}

/// Awaits `step()`, which gives 1, `count` times.
template <class Step>
weft::task<std::size_t> repeat(std::size_t count, Step step) {
  std::size_t done = 0;
  for (; count > 0; --count) done += co_await step();
  co_return done;
}

/// Ten tasks that each hold what `take()` gives across a yield.
template <class Take>
weft::task<std::size_t> contend(std::size_t count, Take take) {
  constexpr std::size_t tasks = 10;
  std::size_t done = 0;
  co_await spawn_each(tasks, [&](std::size_t) -> weft::task<> {
    for (std::size_t left = count / tasks; left > 0; --left, ++done) {
      const auto held = co_await take();
      co_await weft::yield();
    }
  });
  co_return done;
}

weft::task<std::size_t> semaphores(std::size_t count) {
  weft::semaphore permits(3);
  co_return co_await contend(count, [&] { return permits.acquire(); });
}

weft::task<std::size_t> shared_locks(std::size_t count) {
  weft::shared_mutex lock;
  const auto [read, written] =
      co_await weft::when_all(contend(count / 2, [&] { return lock.lock_shared(); }),
                              contend(count / 2, [&] { return lock.lock(); }));
  co_return read + written;
}

weft::task<std::size_t> events(std::size_t count) {
  std::array<weft::event, 2> turn;
  const auto play = [&](std::size_t side) -> weft::task<std::size_t> {
    std::size_t done = 0;
    for (; done < count / 2; ++done) {
      co_await turn[side].wait();
      turn[side].reset();
      turn[1 - side].set();
    }
    co_return done;
  };
  turn[0].set();
  const auto [first, second] = co_await weft::when_all(play(0), play(1));
  co_return first + second;
}

weft::task<std::size_t> conditions(std::size_t count) {
  weft::mutex lock;
  weft::condition_variable changed;
  std::size_t done = 0;
  const auto play = [&](std::size_t side) -> weft::task<> {
    auto guard = co_await lock.lock();
    for (std::size_t left = count / 2; left > 0; --left, ++done) {
      while (done % 2 != side) co_await changed.wait(guard);
      changed.notify_one();
    }
  };
  co_await weft::when_all(play(0), play(1));
  co_return done;
}

weft::task<std::size_t> wait_groups(std::size_t count) {
  weft::wait_group pending;
  std::size_t done = 0;
  const auto finish = [&]() -> weft::task<> {
    ++done;
    pending.done();
    co_return;
  };
  for (; count > 0; --count) {
    pending.add();
    weft::spawn(finish).detach();
    co_await pending.wait();
  }
  co_return done;
}

weft::task<std::size_t> broadcasts(std::size_t count) {
  weft::broadcast<std::size_t> news(64);
  auto reader = news.subscribe();
  std::size_t done = 0;
  for (; count > 0; --count) {
    news.send(1);
    const auto item = co_await reader.recv();
    done += item.value();
  }
  co_return done;
}

weft::task<std::size_t> batches(std::size_t count) {
  weft::channel<std::size_t> items(256);
  const auto produce = [&]() -> weft::task<> {
    for (std::size_t value = 0; value < count; ++value) co_await items.send(value);
    items.close();
  };
  std::size_t done = 0;
  const auto consume = [&]() -> weft::task<> {
    for (std::vector<std::size_t> batch;; batch.clear()) {
      const std::size_t got = co_await items.recv_many(batch, 64);
      if (got == 0) co_return;
      done += got;
    }
  };
  co_await weft::when_all(produce, consume);
  co_return done;
}

weft::generator<std::size_t> ones(std::size_t count) {
  for (; count > 0; --count) co_yield 1;
}

weft::task<std::size_t> generators(std::size_t count) {
  auto source = ones(count);
  std::size_t done = 0;
  while (const auto item = co_await source.next()) done += *item;
  co_return done;
}

weft::task<std::size_t> items_for_each(std::size_t count) {
  std::size_t done = 0;
  const auto visit = [&](std::size_t) -> weft::task<> { done += co_await identity(1); };
  co_await weft::for_each(std::views::iota(std::size_t{0}, count), 16, visit);
  co_return done;
}

weft::task<std::size_t> races(std::size_t count) {
  std::size_t done = 0;
  for (; count > 0; --count) {
    const auto won = co_await weft::race(identity(1), weft::sleep(1h));
    done += std::get<0>(won);
  }
  co_return done;
}

weft::task<std::size_t> checkpoints(std::size_t count) {
  std::size_t done = 0;
  for (; done < count; ++done) co_await weft::checkpoint();
  co_return done;
}

weft::task<std::size_t> ticks(std::size_t count) {
  weft::interval every(1ns);
  std::size_t done = 0;
  for (; done < count; ++done) co_await every.tick();
  co_return done;
}

weft::task<std::size_t> shields(std::size_t count) {
  return repeat(count, [] { return weft::shield(identity(1)); });
}

weft::task<std::size_t> cleanups(std::size_t count) {
  return repeat(count, [] { return weft::finally(identity(1), identity(0)); });
}

weft::task<std::size_t> stop_tokens(std::size_t count) {
  const std::stop_source source;
  co_return co_await repeat(count,
                            [&] { return weft::with_stop_token(source.get_token(), identity(1)); });
}

weft::task<std::size_t> locals(std::size_t count) {
  static const weft::task_local<std::size_t> key;
  return repeat(count,
                [] { return key.with(std::size_t{1}, [] { return identity(*key.get()); }); });
}

weft::task<std::size_t> pinned_calls(std::size_t count) {
  return repeat(count, [] { return weft::run_on(0, identity(1)); });
}

weft::task<std::size_t> parks(std::size_t count) {
  return repeat(count, [] {
    return weft::park<std::size_t>([](const auto& waker) { waker.wake(std::size_t{1}); });
  });
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"semaphore", on_executor(timed<semaphores>)},
                   {"shared-mutex", on_executor(timed<shared_locks>)},
                   {"event", on_executor(timed<events>)},
                   {"condition", on_executor(timed<conditions>)},
                   {"wait-group", on_executor(timed<wait_groups>)},
                   {"broadcast", on_executor(timed<broadcasts>)},
                   {"recv-many", on_executor(timed<batches>)},
                   {"generator", on_executor(timed<generators>)},
                   {"for-each", on_executor(timed<items_for_each>)},
                   {"race", on_executor(timed<races>)},
                   {"checkpoint", on_executor(timed<checkpoints>)},
                   {"interval", on_executor(timed<ticks>)},
                   {"shield", on_executor(timed<shields>)},
                   {"finally", on_executor(timed<cleanups>)},
                   {"stop-token", on_executor(timed<stop_tokens>)},
                   {"task-local", on_executor(timed<locals>)},
                   {"run-on", on_executor(timed<pinned_calls>)},
                   {"park", on_executor(timed<parks>)}});
}
