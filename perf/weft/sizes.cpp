// The main operations on values, frames, crowds and selects of unusual sizes.
#include "harness.hpp"

#include <array>
#include <memory>
#include <numeric>

namespace {

using namespace perf;

struct kibibyte {
  explicit kibibyte(std::size_t value) { words.front() = value; }
  std::size_t operator*() const { return words.front(); }
  std::array<std::size_t, 128> words{};
};

struct word {
  explicit word(std::size_t number) : value(number) {}
  std::size_t operator*() const { return value; }
  std::size_t value;
};

/// Move-only, and not known to move simply, so its channel is never biased.
struct boxed {
  explicit boxed(std::size_t value) : box(std::make_unique<std::size_t>(value)) {}
  std::size_t operator*() const { return *box; }
  std::unique_ptr<std::size_t> box;
};

template <class Item>
weft::task<> stream(const arguments& given) {
  const std::size_t count = given.number("ops");
  const std::size_t capacity =
      given.text("capacity") == "unbounded" ? weft::unbounded : given.number("capacity");
  for (meter timing(given, count); timing.next();) {
    weft::channel<Item> items(capacity);
    std::size_t sum = 0;
    const auto produce = [&]() -> weft::task<> {
      for (std::size_t value = 0; value < count; ++value) co_await items.send(Item(value));
      items.close();
    };
    const auto consume = [&]() -> weft::task<> {
      while (const auto item = co_await items.recv()) sum += **item;
    };
    co_await weft::when_all(produce, consume);
    check(sum == sum_below(count), "every item arrived once");
  }
}

template <std::size_t Bytes>
weft::task<> with_frame(std::atomic<std::size_t>* finished) {
  char kept[Bytes];
  kept[Bytes - 1] = 1;
  asm volatile("" : : "r"(kept) : "memory");  // Or Clang would keep only that byte.
  co_await weft::yield();
  finished->store(
      finished->load(std::memory_order_relaxed) + static_cast<std::size_t>(kept[Bytes - 1]),
      std::memory_order_relaxed);
}

template <std::size_t Bytes>
weft::task<> frames(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  for (meter timing(given, tasks); timing.next();) {
    std::atomic<std::size_t> finished = 0;
    co_await spawn_each(tasks, [&](std::size_t) { return with_frame<Bytes>(&finished); });
    check(finished == tasks, "every task finished");
  }
}

weft::task<> all_of(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  for (meter timing(given, tasks); timing.next();) {
    std::vector<weft::task<std::size_t>> work(tasks);
    for (std::size_t index = 0; index < tasks; ++index) work[index] = identity(index);
    const auto results = co_await weft::when_all(std::move(work));
    check(std::reduce(results.begin(), results.end()) == sum_below(tasks), "every result came");
  }
}

/// Tasks start, wait for an event that the last of them sets, and end.
weft::task<> wake_all(const arguments& given) {
  std::vector<std::size_t> runs(given.number("tasks"));
  std::size_t batches = 0;
  for (meter timing(given, runs.size()); timing.next(); ++batches) {
    weft::event go;
    co_await spawn_each(runs.size(), [&](std::size_t index) -> weft::task<> {
      if (index + 1 == runs.size()) go.set();
      co_await go.wait();
      ++runs[index];
    });
  }
  check(runs == std::vector(runs.size(), batches), "every task was woken once");
}

/// The cost for each arm of a select that has to wait.
weft::task<> many_arms(const arguments& given) {
  const std::vector<weft::channel<std::size_t>> sources(given.number("arms"));
  constexpr std::size_t rounds = 20;
  for (meter timing(given, rounds * sources.size()); timing.next();) {
    const auto produce = [&]() -> weft::task<> {
      for (std::size_t round = 0; round < rounds; ++round) {
        co_await weft::yield();
        co_await sources[round % sources.size()].send(round);
      }
    };
    const auto choose = [&]() -> weft::task<> {
      std::vector<decltype(sources.front().recv())> arms;
      for (std::size_t round = 0; round < rounds; ++round) {
        arms.clear();
        for (const auto& source : sources) arms.push_back(source.recv());
        const auto won = co_await weft::select_range(arms);
        check(won.value == round, "the values come in order");
      }
    };
    co_await weft::when_all(choose, produce);
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"stream", on_executor(stream<word>)},
                   {"stream-kib", on_executor(stream<kibibyte>)},
                   {"stream-boxed", on_executor(stream<boxed>)},
                   {"frames-4k", on_executor(frames<4096>)},
                   {"frames-64k", on_executor(frames<65536>)},
                   {"frames-1m", on_executor(frames<1048576>)},
                   {"all-of", on_executor(all_of)},
                   {"wake-all", on_executor(wake_all)},
                   {"arms", on_executor(many_arms)}});
}
