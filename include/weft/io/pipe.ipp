#pragma once

// `O_NONBLOCK` belongs to an open file, which a standard stream shares with the shell and other
// programs. So a pipe or a terminal is opened again through /proc, which gives it flags of its own.
// Where that is refused, each call is made only after a poll has said that it will not wait.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <string>
#include <weft/detail/base/check.hpp>
#include <weft/detail/os/unique_fd.hpp>
#include <weft/io/pipe.hpp>

namespace weft {

namespace detail {

/// A descriptor that stays in blocking mode.
class poll_first_state final : public descriptor_state {
 public:
  using descriptor_state::descriptor_state;

  int perform(const io_request& request) noexcept override {
    const bool writes = request.kind == io_kind::write;
    if (const int events = calls.poll(fd, writes ? POLLOUT : POLLIN); events < 0) return events;
    io_request bounded = request;
    if (writes) bounded.size = std::min<std::uint32_t>(request.size, PIPE_BUF);  // So much fits.
    return descriptor_state::perform(bounded);
  }
};

/// Opens a pipe or a terminal again, non-blocking. Gives nothing for anything else, or if refused.
WEFT_INLINE unique_fd open_again(int fd, bool is_pipe, int access) {
  // The master of a pseudo-terminal would give a new one.
  if (unsigned pair = 0; !is_pipe && (::isatty(fd) == 0 || ::ioctl(fd, TIOCGPTN, &pair) == 0))
    return unique_fd();
  const std::string path = "/proc/self/fd/" + std::to_string(fd);
  return unique_fd(::open(path.c_str(), access | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
}

WEFT_INLINE pipe_stream share_standard_stream(int fd, int access, const char* name) {
  current_calls().require_kernel(name);
  system_calls& calls = kernel_calls();
  struct stat facts{};
  checked(::fstat(fd, &facts), name);
  if (const int allowed = ::fcntl(fd, F_GETFL) & O_ACCMODE; allowed != access && allowed != O_RDWR)
    detail::throw_errno(EBADF, name);
  if (unique_fd own = open_again(fd, S_ISFIFO(facts.st_mode), access))
    return pipe_stream(descriptor_handle::make(calls, own.release(), transport::polled, name));

  const int copy = checked(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), name);
  if (S_ISSOCK(facts.st_mode))
    return pipe_stream(descriptor_handle::make(calls, copy, transport::socket, name));
  if (S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode))
    return pipe_stream(descriptor_handle::make(calls, copy, transport::shared_file, name));
  return pipe_stream(
      descriptor_handle::make<poll_first_state>(calls, copy, transport::polled, name));
}

}  // namespace detail

WEFT_INLINE pipe_stream pipe_stream::adopt(int fd) {
  using namespace detail;
  prepare_foreign_descriptor(fd);
  return pipe_stream(descriptor_handle::make(kernel_calls(), fd, transport::polled));
}

WEFT_INLINE pipe_ends make_pipe() {
  using namespace detail;
  current_calls().require_kernel("make_pipe");
  int ends[2];
  checked(::pipe2(ends, O_CLOEXEC | O_NONBLOCK), "make a pipe");
  unique_fd writer(ends[1]);
  const auto own = [](int fd) {
    return pipe_stream(descriptor_handle::make(kernel_calls(), fd, transport::polled, "a pipe"));
  };
  pipe_stream reader = own(ends[0]);
  return {std::move(reader), own(writer.release())};
}

WEFT_INLINE pipe_stream standard_input() {
  return detail::share_standard_stream(STDIN_FILENO, O_RDONLY, "standard input");
}

WEFT_INLINE pipe_stream standard_output() {
  return detail::share_standard_stream(STDOUT_FILENO, O_WRONLY, "standard output");
}

WEFT_INLINE pipe_stream standard_error() {
  return detail::share_standard_stream(STDERR_FILENO, O_WRONLY, "standard error");
}

}  // namespace weft
