#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <sys/uio.h>

#include <csignal>
#include <weft/core/blocking_pool.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/io/descriptor_state.hpp>

namespace weft::detail {

/// `read` or `write`, at an offset or at the current position.
WEFT_INLINE int transfer_directly(int fd, const io_request& request) noexcept {
  const iovec piece{request.data, request.size};
  const auto call = request.kind == io_kind::read ? ::preadv2 : ::pwritev2;
  return or_negated_errno(call(fd, &piece, 1, static_cast<off_t>(request.offset), 0));
}

/// Holds `SIGPIPE` back for this thread alone, and discards the one that the write raises.
WEFT_INLINE int write_without_signal(int fd, const io_request& request) noexcept {
  sigset_t broken_pipe;
  sigset_t before;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const int result = transfer_directly(fd, request);
  if (result == -EPIPE || (result >= 0 && std::cmp_less(result, request.size))) {
    const timespec at_once{};
    ::sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

/// Whether `accept` failed for a connection that died in the queue, and not for the listener.
WEFT_INLINE bool spoils_one_connection(int result) noexcept {
  for (const int error : {ECONNABORTED, EPROTO, ENETDOWN, ENETUNREACH, EHOSTDOWN, EHOSTUNREACH})
    if (result == -error) return true;
  return false;
}

WEFT_INLINE bool descriptor_user::recall_job() noexcept {
  blocking_job* given = std::exchange(job, nullptr);
  if (given == nullptr || threads->withdraw(*given, false) != blocking_pool::recall::removed)
    return false;
  request.result = -ECANCELED;
  return true;
}

WEFT_INLINE std::string descriptor_state::name() const {
  return label_.empty() ? "descriptor " + std::to_string(fd) : label_;
}

WEFT_INLINE int descriptor_state::perform(const io_request& request) noexcept {
  switch (request.kind) {
    case io_kind::poll:
      return calls.poll(fd, request.flags);
    case io_kind::receive:
      return calls.receive(fd, request.data, request.size, request.flags);
    case io_kind::send:
      return calls.send(fd, request.data, request.size, request.flags);
    case io_kind::receive_message:
      return calls.receive_message(fd, *static_cast<msghdr*>(request.data), request.flags);
    case io_kind::send_message:
      return calls.send_message(fd, *static_cast<msghdr*>(request.data), request.flags);
    case io_kind::accept: {
      const int result = calls.accept(fd, *static_cast<socket_name*>(request.data));
      return spoils_one_connection(result) ? -EAGAIN : result;
    }
    case io_kind::read:
      return transfer_directly(fd, request);
    case io_kind::write:
      return write_without_signal(fd, request);
    case io_kind::sync:
      return or_negated_errno(::fsync(fd));
  }
  return -EINVAL;
}

WEFT_INLINE void descriptor_state::shut(worker* self) noexcept {
  {
    guard held = hold(self);
    if (std::exchange(closed, true)) return;
    // An operation cannot leave meanwhile, so its task, and with that its worker, stays alive.
    for (descriptor_user& user : active) {
      if (user.recall_job()) held.wake(*static_cast<wait*>(user.request.waiter));
      if (user.ring == nullptr) continue;
      const visit inside(*user.ring, self);
      user.ring->io->cancel(user.request);
    }
    if (!active.empty()) return;
  }
  give_back(self);
}

WEFT_INLINE void descriptor_state::give_back(worker* self) noexcept {
  const auto status = static_cast<std::int16_t>(-calls.close(fd));
  guard held = hold(self);
  given_back = true;
  close_status = status;
  closers.wake_all(held, status);
}

WEFT_INLINE void descriptor_state::add_reference(worker* self) noexcept {
  const guard held = hold(self);
  ++references;
}

WEFT_INLINE void descriptor_state::drop_reference(worker* self) noexcept {
  if (const guard held = hold(self); --references > 0) return;
  delete this;
}

WEFT_INLINE void descriptor_state::abandon() noexcept {
  worker* self = current_worker();
  shut(self);
  drop_reference(self);
}

WEFT_INLINE bool descriptor_handle::is_open() const noexcept {
  if (state_ == nullptr) return false;
  const guard held = state_->hold(current_worker());
  return !state_->closed;
}

WEFT_INLINE int descriptor_handle::release() {
  descriptor_state& state = **this;
  state.calls.require_kernel("releasing a descriptor");
  bool in_use = false;
  if (guard held = state.hold(current_worker()); !state.closed) {
    in_use = !state.active.empty() || state.writing;
    if (!in_use) {
      state.closed = state.given_back = true;
      state.closers.wake_all(held);
      return state.fd;
    }
  }
  if (in_use) misuse("a descriptor cannot be released while an operation on it is pending");
  throw_error(errc::closed, "release " + state.name());
}

WEFT_INLINE void prepare_foreign_descriptor(int fd) {
  current_calls().require_kernel("adopting a descriptor");
  const int flags = ::fcntl(fd, F_GETFL);
  if (flags < 0 || ::fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0 ||
      (fd > STDERR_FILENO && ::fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)) {
    const int error = errno;
    throw_errno(error, "adopt descriptor " + std::to_string(fd));
  }
}

}  // namespace weft::detail
