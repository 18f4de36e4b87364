#include "support/watchdog.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <string>
#include <system_error>

#include "support/helpers.hpp"

namespace weft_test {
namespace {

// Time for the runner to report the abort, in case it can, before it is killed.
constexpr unsigned grace_seconds = 5;

[[noreturn]] void keep_watch(int socket, pid_t runner, int limit_ms) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::string test_name;
  pollfd names{socket, POLLIN, 0};
  while (const int ready = ::poll(&names, 1, limit_ms > 0 && !test_name.empty() ? limit_ms : -1)) {
    if (ready < 0) continue;
    char buffer[512];
    const ssize_t size = ::recv(socket, buffer, sizeof buffer, 0);
    if (size <= 0) ::_exit(0);
    test_name.assign(buffer, static_cast<std::size_t>(size));
  }
  std::fprintf(stderr, "watchdog: \"%s\" is still running after %d ms (WEFT_SEED=%" PRIu64 ")\n",
               test_name.c_str(), limit_ms, seed());
  for (int number : {SIGABRT, SIGKILL}) {
    if (::getppid() != runner) break;
    ::kill(runner, number);
    ::sleep(grace_seconds);
  }
  ::_exit(0);
}

}  // namespace

watchdog::watchdog(std::chrono::milliseconds limit) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  const pid_t runner = ::getpid();
  process_ = ::fork();
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (process_ == 0) {
    ::close(ends[0]);
    keep_watch(ends[1], runner, static_cast<int>(limit.count()));
  }
  ::close(ends[1]);
  socket_ = ends[0];
}

watchdog::~watchdog() {
  ::shutdown(socket_, SHUT_RDWR);
  ::close(socket_);
  ::waitpid(process_, nullptr, 0);
}

void watchdog::watch(std::string_view test_name) const {
  ::send(socket_, test_name.data(), test_name.size(), MSG_NOSIGNAL);
}

}  // namespace weft_test
