// What must hold for every kind of wait.

#include <atomic>
#include <optional>

#include "common.hpp"

using namespace sync_test;

namespace {

// Each kind starts out so that `wait()` waits. `allow()` lets one wait through, from any thread,
// and touches nothing of the kind's afterwards.

struct event_wait {
  static constexpr const char* name = "event";
  auto wait() { return subject.wait(); }
  void allow() { subject.set(); }
  weft::event subject;
};

struct group_wait {
  static constexpr const char* name = "wait_group";
  auto wait() { return subject.wait(); }
  void allow() {
    if (subject.count() > 0) subject.done();
  }
  weft::wait_group subject{1};
};

struct acquire {
  static constexpr const char* name = "semaphore";
  auto wait() { return subject.acquire(); }
  void allow() { subject.release(); }
  weft::semaphore subject{0};
};

template <class Mutex>
struct locked {
  static constexpr const char* name = "mutex";
  auto wait() { return subject.lock(); }
  void allow() { const auto dropped = std::move(held); }
  Mutex subject;
  typename Mutex::guard held = *subject.try_lock();
};

struct lock_shared : locked<weft::shared_mutex> {
  auto wait() { return subject.lock_shared(); }
};

struct condition_wait {
  static constexpr const char* name = "condition_variable";
  auto wait() {
    return subject.wait(held, [this] { return ready; });
  }
  void allow() {
    std::optional<weft::mutex::guard> mine;
    while (!(mine = mutex.try_lock())) std::this_thread::yield();
    ready = true;
    subject.notify_one();
  }
  weft::condition_variable subject;
  weft::mutex mutex;
  weft::mutex::guard held = *mutex.try_lock();
  bool ready = false;
};

struct receive {
  static constexpr const char* name = "recv on channel";
  auto wait() const { return subject.recv(); }
  void allow() const { subject.try_send(1); }
  weft::channel<int> subject{1};
};

struct receive_closed : receive {
  void allow() const { subject.close(); }
};

struct receive_many : receive {
  auto wait() {
    batch.clear();
    return subject.recv_many(batch, 4);
  }
  std::vector<int> batch;
};

struct receive_many_until : receive_many {
  auto wait() {
    batch.clear();
    return subject.recv_many(batch, 1, 1h);
  }
};

struct send_to_full {
  static constexpr const char* name = "send on channel";
  send_to_full() { subject.try_send(1); }
  auto wait() const { return subject.send(2); }
  void allow() const { subject.try_recv(); }
  weft::channel<int> subject{1};
};

struct subscription {
  static constexpr const char* name = "broadcast";
  auto wait() { return reader.recv(); }
  void allow() const { subject.send(1); }
  weft::broadcast<int> subject{4};
  weft::subscriber<int> reader = subject.subscribe();
};

struct selection : receive {
  auto wait() { return weft::select(never.wait(), subject.recv(), weft::sleep(1h)); }
  weft::event never;
};

template <class Kind>
task<> wait_once(Kind& kind) {
  static_cast<void>(co_await kind.wait());
}

template <class Kind>
task<> wait_for_ever_in_vain(Kind& kind) {
  for (;;) {
    if constexpr (requires { kind.ready; }) {
      kind.ready = true;
    } else {
      kind.allow();
    }
    static_cast<void>(co_await kind.wait());
  }
}

template <class Kind>
task<std::string> time_out(Kind& kind) {
  try {
    static_cast<void>(co_await with_timeout(100us, kind.wait()));
  } catch (const std::system_error& error) {
    if (error.code() == errc::deadline) co_return error.what();
  }
  co_return "no timeout";
}

/// A kind behind virtual functions, so that the tests are compiled once.
struct any_wait {
  virtual ~any_wait() = default;
  virtual task<> once() = 0;
  virtual task<> always_ready() = 0;
  virtual task<std::string> timed() = 0;
  virtual void allow() = 0;
};

template <class Kind>
struct wait_of final : any_wait {
  task<> once() override { return wait_once(kind); }
  task<> always_ready() override { return wait_for_ever_in_vain(kind); }
  task<std::string> timed() override { return time_out(kind); }
  void allow() override { kind.allow(); }
  Kind kind;
};

struct wait_kind {
  const char* name;
  std::unique_ptr<any_wait> (*make)();
};

template <class... Kinds>
std::vector<wait_kind> list_of() {
  return {{Kinds::name,
           []() -> std::unique_ptr<any_wait> { return std::make_unique<wait_of<Kinds>>(); }}...};
}

std::vector<wait_kind> all_kinds() {
  return list_of<event_wait, group_wait, acquire, locked<weft::mutex>, locked<weft::shared_mutex>,
                 lock_shared, condition_wait, receive, receive_closed, receive_many,
                 receive_many_until, send_to_full, subscription, selection>();
}

task<> wait_then_destroy(std::unique_ptr<any_wait> subject) {
  co_await subject->once();
  subject.reset();
}

task<> wait_after_cancel(any_wait& subject, weft::event& started) {
  try {
    started.set();
    co_await weft::sleep(1h);
  } catch (const weft::cancelled&) {
    // Stays cancelled.
  }
  co_await subject.once();
}

}  // namespace

TEST_CASE("a wait that times out names its object, and the object still works") {
  for (const wait_kind& kind : all_kinds()) {
    run_alone([&]() -> task<> {
      const auto subject = kind.make();
      const std::string text = co_await subject->timed();
      EXPECT(text.find(std::string(kind.name) + " 0x") != std::string::npos);
      auto waiter = weft::spawn(subject->once());
      co_await settle();
      EXPECT(!waiter.done());
      subject->allow();
      co_await waiter;
    });
  }
}

TEST_CASE("a waiter may destroy what it waited on while another thread is still waking it") {
  weft::executor executor(on(1));
  for (const wait_kind& kind : all_kinds()) {
    for (int round = 0; round < 40; ++round) {
      std::unique_ptr<any_wait> owned = kind.make();
      any_wait& subject = *owned;
      auto waiter = executor.spawn(wait_then_destroy(std::move(owned)));
      if (round % 2 == 0) executor.run(settle());
      subject.allow();
      REQUIRE_NOTHROW(waiter.get());
    }
  }
}

TEST_CASE("a cancel ends a wait, whether it comes before, during or just at its start") {
  for (const unsigned workers : {1U, 2U}) {
    weft::executor executor(on(workers));
    for (const wait_kind& kind : all_kinds()) {
      INFO(kind.name);
      const auto subject = kind.make();
      weft::event started;
      for (int round = 0; round < 24; ++round) {
        started.reset();
        auto waiter =
            executor.spawn(round % 8 == 0 ? wait_after_cancel(*subject, started) : subject->once());
        if (round % 8 == 0) executor.run(started.wait());
        if (round % 8 == 1) executor.run(settle());
        for (std::atomic<int> spin = 0; spin < round * 200;) ++spin;
        waiter.cancel();
        REQUIRE(executor.run(ends_cancelled(waiter)));
      }
    }
  }
}

TEST_CASE("a loop on a wait that is always ready lets others run, and can be timed out") {
  for (const wait_kind& kind : all_kinds()) {
    run_alone([&]() -> task<> {
      const auto subject = kind.make();
      auto looping = weft::spawn(subject->always_ready());
      for (int tick = 0; tick < 3; ++tick) co_await weft::sleep(100us);
      looping.cancel();
      const bool cancelled = co_await ends_cancelled(looping);
      EXPECT(cancelled);

      const auto ended = co_await attempt(with_timeout(1ms, subject->always_ready()));
      EXPECT(ended.error() == errc::deadline);
    });
  }
}

TEST_CASE("destroying an object that a task waits on aborts with a message") {
  for (const wait_kind& kind : list_of<event_wait, receive>()) {
    const auto child = weft_test::run_in_child([&] {
      run_alone([&]() -> task<> {
        auto subject = kind.make();
        auto waiter = weft::spawn(subject->once());
        co_await settle();
        subject.reset();
      });
    });
    CHECK(child.aborted());
    CHECK_THAT(child.errors, weft_test::contains("destroyed while a task waited"));
  }
}
