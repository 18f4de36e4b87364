#include "support/child.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "support/helpers.hpp"

namespace weft_test {
namespace {

[[noreturn]] void throw_errno(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

// noexcept, so that an exception cannot unwind into the child's copy of the test runner.
[[noreturn]] void be_child(const std::function<void()>& body, int errors) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  // Catch's handlers would report the child's death as a failure of the case.
  for (int number : {SIGABRT, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM}) {
    std::signal(number, SIG_DFL);
  }
  ::dup2(errors, STDERR_FILENO);
  ::close(errors);
  take_failures();
  body();
  std::fflush(nullptr);
  ::_exit(take_failures().empty() ? 0 : 1);
}

}  // namespace

child_result run_in_child(const std::function<void()>& body) {
  const int errors = ::memfd_create("child-stderr", MFD_CLOEXEC);
  if (errors < 0) throw_errno("memfd_create");
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child < 0) throw_errno("fork");
  if (child == 0) be_child(body, errors);

  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_errno("waitpid");
  }
  child_result result;
  if (WIFEXITED(status)) result.exit_status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  result.errors.resize(static_cast<std::size_t>(::lseek(errors, 0, SEEK_END)));
  if (::pread(errors, result.errors.data(), result.errors.size(), 0) < 0) throw_errno("pread");
  ::close(errors);
  return result;
}

}  // namespace weft_test
