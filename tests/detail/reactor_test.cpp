// The backends under strain, and in systems that refuse or limit them.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "io/sockets.hpp"

using namespace std::literals;
using namespace weft_test;
using weft::task;

namespace {

weft::options tiny_ring(unsigned workers, bool rescue = true) {
  weft::options chosen = undisturbed(workers, rescue);
  chosen.knobs.ring_entries = 8;
  return chosen;
}

task<> ping_pong() {
  auto ends = co_await tcp_ends();
  const auto results = co_await weft::when_all(read_some(ends.near), ends.far.write_all("ping"));
  EXPECT(std::get<0>(results) == "ping");
}

task<> read_a_byte(weft::unix_stream& stream) {
  char byte[1];
  const std::size_t count = co_await stream.read(byte);
  EXPECT(count == 1);
}

/// Makes one system call fail with `error` in this process, as a container's profile does.
void refuse(unsigned call, unsigned error) {
  std::array<sock_filter, 4> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{rules.size(), rules.data()};
  EXPECT(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

/// Why an executor could not be made, or nothing.
std::string refusal_of(const weft::options& chosen) {
  try {
    weft::run(chosen, ping_pong);
    return {};
  } catch (const std::system_error& error) {
    return error.what();
  }
}

long voluntary_switches() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

TEST_CASE("thousands of reads on a tiny ring all time out") {
  weft::run(tiny_ring(1), []() -> task<> {
    std::vector<two_ends<weft::unix_stream>> all(100);
    std::generate(all.begin(), all.end(), unix_ends);
    const auto deadline = weft::clock::now() + 30ms;
    char byte[1];
    std::vector<task<std::error_code>> reads(5000);
    for (std::size_t index = 0; index < reads.size(); ++index)
      reads[index] = error_of(weft::with_deadline(deadline, all[index % 100].near.read(byte)));
    const auto errors = co_await weft::when_all(reads);
    EXPECT(std::count(errors.begin(), errors.end(), weft::errc::deadline) == 5000);
  });
}

TEST_CASE("readers of one socket may leave in any order, and the rest are still served") {
  weft::run(undisturbed(1), []() -> task<> {
    auto ends = unix_ends();
    std::vector<weft::join_handle<>> readers(90);
    for (auto& each : readers) each = weft::spawn(read_a_byte(ends.near));
    co_await until_pending(readers.size());
    std::shuffle(readers.begin(), readers.end(), std::mt19937_64(seed()));
    for (; readers.size() > 30; readers.pop_back()) {
      readers.back().cancel();
      co_await readers.back().finished();
    }
    const std::string bytes(readers.size(), 'x');
    co_await ends.far.write_all(bytes);
    for (auto& each : readers) co_await each;
  });
}

TEST_CASE("completions that overflow their queue all arrive, and the worker can still be woken") {
  weft::executor ex(tiny_ring(1, false));
  std::vector<two_ends<weft::unix_stream>> all(400);
  std::generate(all.begin(), all.end(), unix_ends);
  for (int round = 0; round < 3; ++round) {
    std::vector<task<>> reads;
    reads.reserve(all.size());
    for (auto& each : all) reads.push_back(read_a_byte(each.near));
    auto readers = ex.spawn(weft::when_all(reads));
    ex.run(until_pending(all.size()));
    until_threads_sleep();

    flag busy, sent;
    auto hog = ex.spawn([&]() -> task<> {
      busy.set();
      co_return sent.block();
    });
    busy.block();
    for (auto& each : all) {
      CHECK(::write(each.far.native_handle(), "x", 1) == 1);
      ex.pool().workers[0]->io->interrupt();
    }
    sent.set();
    readers.get();
    hog.get();
    until_threads_sleep();
    CHECK(ex.run(at_once(1)) == 1);
  }
}

TEST_CASE("failing submits and an invalid request strand no other") {
  weft::options chosen = tiny_ring(1);
  chosen.knobs.submit_fault = [] {
    static std::atomic<unsigned> calls;
    return ++calls % 3 != 0 ? EAGAIN : 0;
  };
  weft::run(chosen, []() -> task<> {
    auto ends = unix_ends();
    weft::descriptor invalid(::fcntl(ends.near.native_handle(), F_DUPFD, 900));
    ::close(invalid.native_handle());
    auto bad = weft::detail::descriptor_handle::make(
        weft::detail::kernel_calls(), invalid.release(), weft::detail::transport::socket);
    const auto read_invalid = [&]() -> task<> {
      std::byte byte[1];
      bad->drained = true;  // So that it goes to the reactor on any backend.
      const auto error = co_await error_of(weft::detail::read_operation(*bad, byte));
      EXPECT(error == std::errc::bad_file_descriptor);
      co_await ends.far.write_all(std::string(60, 'x'));
    };
    std::vector<task<>> batch;
    for (int index = 0; index <= 60; ++index)
      batch.push_back(index == 30 ? read_invalid() : read_a_byte(ends.near));
    co_await weft::when_all(batch);
  });
}

TEST_CASE("a read completes while its worker is stuck") {
  const bool blocks = GENERATE(false, true);
  weft::executor ex(undisturbed(2));
  auto ends = unix_ends();
  // An attempt counts only if the reader's request went to the hog's worker.
  for (bool stranded = false; !stranded;) {
    flag stuck, got_it;
    auto hog = ex.spawn({.worker = 0}, [&]() -> task<> {
      auto reader = weft::spawn([&]() -> task<> {
        co_await read_a_byte(ends.near);
        got_it.set();
      });
      co_await until_pending(1);
      stranded = ex.pool().workers[0]->io->outstanding() == 1;
      stuck.set();
      blocks ? got_it.block() : got_it.spin();
      co_await reader;
    });
    stuck.block();
    CHECK(::write(ends.far.native_handle(), "x", 1) == 1);
    hog.get();
  }
}

TEST_CASE("a stuck worker's waiting read moves to an idle one, unless its task is pinned") {
  const bool just_submitted = GENERATE(false, true);  // And so not yet in the kernel.
  weft::executor ex(undisturbed(2));
  const auto& stuck_io = *ex.pool().workers[0]->io;
  const auto& idle_io = *ex.pool().workers[1]->io;
  auto moving = ex.run(tcp_ends());
  auto pinned = ex.run(tcp_ends());
  const auto helper_state = [&] { return ex.pool().workers[1]->lock.peek(); };
  const auto own_cpus = []() -> task<std::size_t> {
    co_return weft::detail::allowed_cpus().size();
  };
  const std::size_t all_cpus = weft::detail::allowed_cpus().size();
  std::size_t reader_cpus = 0;
  // An attempt counts only if both requests went to the hog's worker.
  for (bool stranded = false; !stranded;) {
    flag stuck, got_it;
    auto staying = ex.spawn({.worker = 0}, [&] { return read_some(pinned.near); });
    auto hog = ex.spawn({.worker = 0}, [&]() -> task<> {
      co_await until_pending(1);
      auto reader = weft::spawn([&]() -> task<> {
        const std::string got = co_await read_some(moving.near);
        EXPECT(got == "moved");
        reader_cpus = co_await own_cpus();
        got_it.set();
      });
      if (just_submitted) {
        co_await weft::yield();
      } else {
        co_await until_pending(2);
      }
      stranded = stuck_io.outstanding() == 2;
      stuck.set();
      got_it.block();
      co_await reader;
    });
    stuck.block();
    if (stranded) {
      while (idle_io.outstanding() != 1) std::this_thread::sleep_for(100us);
      CHECK(stuck_io.outstanding() == 1);
      using lock = weft::detail::worker_lock;
      while ((helper_state() & (lock::asleep | lock::mail)) != lock::asleep)
        std::this_thread::sleep_for(100us);
    }
    CHECK(::write(moving.far.native_handle(), "moved", 5) == 5);
    hog.get();
    CHECK(::write(pinned.far.native_handle(), "stayed", 6) == 6);
    CHECK(staying.get() == "stayed");
  }

  // Meanwhile the helper could use both workers' CPUs. Afterwards it is pinned again.
  CHECK(reader_cpus == all_cpus);
  const std::size_t pinned_cpus = ex.pool().settings.pin ? 1 : all_cpus;
  while (ex.run(weft::spawn_options{.worker = 1}, own_cpus) != pinned_cpus)
    std::this_thread::sleep_for(100us);
}

TEST_CASE("on epoll, only the first wait of a TCP stream registers it", "[native]") {
  const child_result child = run_in_child([] {
    weft::options chosen = undisturbed(1);
    chosen.backend = weft::backend::epoll;
    weft::run(chosen, []() -> task<> {
      auto ends = co_await tcp_ends();
      for (std::size_t round = 0; round < 20; ++round) {
        auto reading = weft::spawn(read_some(ends.near));
        co_await until_pending(1);
        co_await weft::sleep(1us);
        const std::string message(round % 2 == 0 ? 1 : 256, 'x');  // A short read, or a full one.
        co_await ends.far.write_all(message);
        const std::string got = co_await reading;
        EXPECT(got == message);
        if (round == 0) refuse(SYS_epoll_ctl, ENOMEM);
      }
    });
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}

#ifdef SYS_epoll_pwait2
TEST_CASE("epoll keeps time and serves sockets on a kernel without epoll_pwait2", "[native]") {
  const child_result child = run_in_child([] {
    refuse(SYS_epoll_pwait2, ENOSYS);
    weft::executor ex({.workers = 1, .backend = weft::backend::epoll});
    auto distant = ex.spawn(weft::sleep(1h));
    for (int round = 0; round < 3; ++round) {
      ex.run(weft::sleep(1ms));
      ex.run(ping_pong);
    }
    distant.cancel();
    EXPECT(ended_by_cancellation(distant));
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}
#endif

TEST_CASE("silent connections wake no thread") {
  weft::executor ex(undisturbed(2));
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  auto server = ex.spawn(weft::serve(listener, echo, {.grace = 0s}));
  std::vector<weft::tcp_stream> clients(100);
  for (auto& each : clients) each = ex.run(weft::tcp_stream::connect(listener.local_address()));
  ex.run(until_pending(101));
  // ThreadSanitizer's own thread wakes ten times a second, and this one once.
  for (long wake_ups = 1000; wake_ups > 3;) {
    const long before = voluntary_switches();
    std::this_thread::sleep_for(150ms);
    wake_ups = voluntary_switches() - before;
  }
  server.cancel();
  CHECK(ended_by_cancellation(server));
}

TEST_CASE("where io_uring is refused, epoll takes over unless it was demanded", "[native]") {
  const auto fault = GENERATE(table<unsigned, unsigned>({
      {SYS_io_uring_setup, EPERM},
      {SYS_io_uring_setup, ENOSYS},
      {SYS_io_uring_setup, EINVAL},
      {SYS_io_uring_register, EINVAL},  // No operation can be shown to be supported.
  }));
  const child_result child = run_in_child([&] {
    ::unsetenv("WEFT_BACKEND");
    std::apply(refuse, fault);
    weft::executor ex;
    EXPECT(ex.backend() == weft::backend::epoll);
    ex.run(ping_pong);
    EXPECT(holds(refusal_of({.backend = weft::backend::io_uring}), "choose the epoll backend"));
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}

TEST_CASE("an ordinary user with little locked memory gets 32 workers, or a clear error") {
  const child_result child = run_in_child([] {
    constexpr uid_t nobody = 65534;
    const rlimit little{65536, 65536};
    EXPECT(::setrlimit(RLIMIT_MEMLOCK, &little) == 0);
    if (::geteuid() == 0) EXPECT(::setuid(nobody) == 0);
    const std::string refusal = refusal_of({.workers = 32, .backend = weft::backend::io_uring});
    EXPECT(refusal.empty() || holds(refusal, "ulimit -l"));
    ::unsetenv("WEFT_BACKEND");
    EXPECT(refusal_of({.workers = 32}).empty());
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}

TEST_CASE("an executor whose later reactor cannot be made leaves nothing behind") {
  const child_result child = run_in_child([] {
    const std::size_t before = open_descriptors();
    rlimit usual{};
    ::getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit few{before + 5, usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &few);
    const std::string refusal = refusal_of({.workers = 16});
    ::setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT(holds(refusal, "Too many open files") && open_descriptors() == before);
  });
  INFO(child.errors);
  CHECK(child.succeeded());
}

TEST_CASE("a forked child inherits no descriptor over exec, and leaves its parent unharmed") {
  const auto inherited = [] {
    return run_in_child(
               [] { ::execl("/bin/sh", "sh", "-c", "exec ls /proc/self/fd >&2", nullptr); })
        .errors;
  };
  const std::string before = inherited();
  std::optional<weft::executor> ex(std::in_place);
  auto ends = ex->run(tcp_ends());
  const auto udp = weft::udp_socket::bind("127.0.0.1:0");
  const auto pair = unix_ends();
  auto reader = ex->spawn(read_some(ends.near));
  ex->run(until_pending(1));
  until_threads_sleep();  // A sanitizer's allocator must not be locked at the fork.

  CHECK(inherited() == before);
  const child_result child = run_in_child([&] {
    try {
      ex->run(at_once(1));
    } catch (const std::logic_error& error) {
      std::fputs(error.what(), stderr);
    }
    ends = {};
    ex.reset();
  });
  INFO(child.errors);
  CHECK(child.succeeded());
  CHECK_THAT(child.errors, contains("after fork()"));
  ex->run(ends.far.write_all("unharmed"));
  CHECK(reader.get() == "unharmed");
}
