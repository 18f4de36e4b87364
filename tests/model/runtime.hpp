#pragma once

#include <memory>
#include <vector>
#include <weft/core/spawn.hpp>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/scheduler.hpp>

#include "model/primitives.hpp"

namespace model {

/// Lets the other threads get some way ahead.
inline void dawdle() {
  for (unsigned rounds = (1U << choose(7)) - 1; rounds > 0; --rounds) yield();
}

/// A reactor with no I/O. A wait may end for no reason, but mostly only an interrupt or a timer
/// ends it, so a lost wake-up is a deadlock.
class bare_reactor final : public weft::detail::reactor {
  using nanoseconds = weft::detail::nanoseconds;

 public:
  bare_reactor() noexcept : reactor(false) {}

  void poll(nanoseconds /*time*/, weft::detail::request_list& /*finished*/) noexcept override {}
  nanoseconds prepare_to_wait(nanoseconds /*time*/) noexcept override {
    return weft::detail::never;
  }
  void wait(nanoseconds span) noexcept override {
    span == weft::detail::never&& choose(8) != 0 ? interrupts_.wait() : dawdle();
  }
  void interrupt() noexcept override { interrupts_.post(); }
  bool has_work() const noexcept override { return false; }

 private:
  semaphore interrupts_;
};

/// The real pool, with two workers and no watcher's thread.
class runtime {
 public:
  /// With `scatter`, tasks change worker at random.
  explicit runtime(bool scatter = choose(2) == 0) {
    using namespace weft::detail;
    virtual_time = &clock;
    thread_pointer = static_cast<void*>(&weft_current_worker);

    pool_settings settings;
    settings.places = {{0}, {1}};
    settings.heavy_barriers = choose(4) != 0;
    settings.scatter = scatter;
    settings.seed = choose(1000);
    std::vector<std::unique_ptr<reactor>> reactors(settings.places.size());
    for (auto& each : reactors) each = std::make_unique<bare_reactor>();
    home = std::make_unique<pool>(std::move(settings), std::move(reactors),
                                  error_sink::make([](auto&&...) { expect(false); }), nullptr);
  }

  void start_workers() const {
    for (const auto& each : home->workers)
      home->threads.emplace_back(weft::detail::run_worker, std::ref(*each));
  }

  /// From a thread that is no worker.
  template <class... Work>
  auto spawn(Work&&... work) const {
    return weft::detail::spawn_into<true>(nullptr, *home, home->guests, nullptr, nullptr,
                                          weft::detail::bind_work(std::forward<Work>(work)...));
  }

  /// Stands for the watcher's timer: ticks if it is set, and gives the time that it was set to.
  std::int64_t tick() const {
    const std::int64_t due = home->watch.due();
    if (due == weft::detail::never) return due;
    clock = std::max(clock, due);
    home->watch.tick();
    return due;
  }

  std::unique_ptr<weft::detail::pool> home;
};

/// Waits for a task. False if it ended by cancellation.
inline bool completes(weft::join_handle<void>& handle) {
  try {
    handle.get();
    return true;
  } catch (const std::system_error& error) {
    expect(error.code() == std::errc::operation_canceled);
    return false;
  }
}

inline void tick_now_and_then(const runtime* pool) {
  for (unsigned ticks = choose(4); ticks > 0; --ticks) {
    dawdle();
    pool->tick();
  }
}

inline weft::task<> cancel_one(weft::join_handle<void>* target) {
  target->cancel();
  co_return;
}

inline void cancel_somehow(const runtime& pool, weft::join_handle<void>& target) {
  dawdle();
  choose(2) == 0 ? pool.spawn(cancel_one, &target).get() : target.cancel();
}

}  // namespace model
