#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <weft/core/spawn.hpp>
#include <weft/io/child_state.hpp>

namespace weft::detail {

WEFT_INLINE int child_state::perform(const io_request& /*request*/) noexcept {
  const std::lock_guard held(mutex_);
  if (result_ != -EAGAIN) return result_;
  int ending = 0;
  if (const pid_t found = ::waitpid(id, &ending, WNOHANG)) result_ = found < 0 ? -errno : ending;
  return result_;
}

WEFT_INLINE int child_state::send_signal(int number) const noexcept {
  return ::syscall(SYS_pidfd_send_signal, fd, number, nullptr, 0) == 0 || errno == ESRCH ? 0
                                                                                         : errno;
}

WEFT_INLINE exit_status exit_operation::value() const noexcept {
  const auto ending = static_cast<int>(call_.count());
  if (WIFEXITED(ending)) return {.code = WEXITSTATUS(ending)};
  return {.signal = WTERMSIG(ending)};
}

/// A child that has been killed. Its destructor blocks until the child has been reaped.
class dying_child {
 public:
  explicit dying_child(descriptor_handle&& handle) noexcept : handle_(std::move(handle)) {}
  dying_child(dying_child&&) = default;
  ~dying_child() {
    while (handle_.get() != nullptr && handle_->perform({}) == -EAGAIN) {
      pollfd ended{handle_->fd, POLLIN, 0};
      ::poll(&ended, 1, -1);
    }
  }

  /// Spares the destructor its wait, unless the executor stops first.
  static task<> see_out(dying_child child) {
    co_await readiness_operation(*child.handle_, "reap", POLLIN);
  }

 private:
  descriptor_handle handle_;
};

WEFT_INLINE int child_handle::adopt(pid_t id, const std::string& program) noexcept {
  int error = ENOMEM;
  try {
    std::string label = "process " + std::to_string(id) + " (" + program + ')';
    const auto pidfd = static_cast<int>(::syscall(SYS_pidfd_open, id, 0));
    if (pidfd >= 0) {
      handle_ = descriptor_handle::make<child_state>(kernel_calls(), pidfd, id, std::move(label));
      return 0;
    }
    if (errno == ESRCH) return ECHILD;  // Somebody else has reaped it.
    error = errno;
  } catch (const std::bad_alloc&) {
  }
  ::kill(id, SIGKILL);
  while (::waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
  return error;
}

WEFT_INLINE child_handle::~child_handle() {
  // In a forked copy of this process the answer is ECHILD, so the parent's child lives on.
  if (handle_.get() == nullptr || handle_->perform({}) != -EAGAIN) return;
  (**this).send_signal(SIGKILL);
  dying_child child(std::move(handle_));
  try {
    if (current_task() != nullptr) weft::spawn(dying_child::see_out(std::move(child))).detach();
  } catch (const std::bad_alloc&) {
  }
}

WEFT_INLINE child_state& child_handle::operator*() const {
  if (handle_.get() == nullptr)
    misuse("this process is empty: it was moved from, or never started");
  return static_cast<child_state&>(*handle_);
}

}  // namespace weft::detail
