#pragma once

// A child process is watched through a pidfd, so no handler for `SIGCHLD` is needed, and no signal
// can reach a stranger that has been given the same process id.

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <weft/io/io_operation.hpp>

namespace weft {

/// How a process ended.
struct exit_status {
  int code = -1;   ///< What it gave to `exit`, or -1 if a signal ended it.
  int signal = 0;  ///< That signal, or 0.

  bool success() const noexcept { return code == 0; }
  friend bool operator==(const exit_status&, const exit_status&) = default;
};

namespace detail {

class child_state final : public descriptor_state {
 public:
  child_state(system_calls& its_calls, int pidfd, pid_t its_id, std::string label) noexcept
      : descriptor_state(its_calls, pidfd, transport::polled, std::move(label)), id(its_id) {}

  /// Reaps the process if it has ended, and gives its `waitpid` status, now and ever after.
  WEFT_INLINE int perform(const io_request& request) noexcept override;

  /// Gives 0 or an error number. A process that has ended is none.
  int send_signal(int number) const noexcept;

  const pid_t id;

 private:
  std::mutex mutex_;
  int result_ = -EAGAIN;
};

class exit_operation final : public io_operation {
 public:
  explicit exit_operation(descriptor_state& child) noexcept : io_operation(child, "wait for") {}

  exit_status value() const noexcept;

 private:
  void aim() noexcept override { call_.aim(io_kind::read, 0); }
};

/// Owns a child. If that still runs when this dies, it is killed and reaped: by a task of its own
/// if the calling thread is a worker, and otherwise at once.
class child_handle {
 public:
  child_handle() = default;
  /// Gives 0 or an error number, in which case the child is gone. It may block.
  int adopt(pid_t id, const std::string& program) noexcept;

  child_handle(child_handle&&) = default;
  child_handle& operator=(child_handle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~child_handle();

  /// Throws `std::logic_error` if there is none.
  child_state& operator*() const;

 private:
  descriptor_handle handle_;
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/child_state.ipp>
#endif
