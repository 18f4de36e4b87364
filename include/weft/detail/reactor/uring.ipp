#pragma once

// liburing brings in <linux/fs.h>, whose BLOCK_SIZE is a name that programs use themselves.
#pragma push_macro("BLOCK_SIZE")
#pragma push_macro("BLOCK_SIZE_BITS")
#undef BLOCK_SIZE
#undef BLOCK_SIZE_BITS
#include <liburing.h>
#pragma pop_macro("BLOCK_SIZE")
#pragma pop_macro("BLOCK_SIZE_BITS")

#include <poll.h>
#include <sys/syscall.h>

#include <array>
#include <tuple>
#include <weft/detail/base/check.hpp>
#include <weft/detail/reactor/backends.hpp>
#include <weft/detail/reactor/doorbell.hpp>

namespace weft::detail {

/// The ring is set up without SINGLE_ISSUER and DEFER_TASKRUN: with those, no other thread could
/// ever see the completions of a worker that is stuck.
class uring_reactor final : public reactor {
 public:
  WEFT_COLD explicit uring_reactor(const uring_settings& settings)
      : reactor(true), submit_fault_(settings.submit_fault) {
    set_up(settings);
    if (!supports_all_requests()) {
      ::io_uring_queue_exit(&ring_);
      throw_errno(EOPNOTSUPP, "io_uring lacks an operation");
    }
  }

  ~uring_reactor() override { ::io_uring_queue_exit(&ring_); }

  void poll(nanoseconds time, request_list& finished) noexcept override {
    if (!cancelling_.empty() && time >= repeat_cancels_at_) repeat_cancels();
    do {
      if (unsent_) send_queued(time, finished);
      reap(finished);
    } while (std::exchange(follow_up_, false));
  }

  nanoseconds prepare_to_wait(nanoseconds time) noexcept override {
    // Only the owner arms the bell, because a request ends with the thread that submitted it.
    if (!bell_armed_) {
      if (io_uring_sqe* entry = ::io_uring_get_sqe(&ring_)) {
        ::io_uring_prep_poll_multishot(entry, bell_.fd(), POLLIN);
        ::io_uring_sqe_set_data(entry, &bell_);
        bell_armed_ = true;
      }
      if (!flush()) unsent_ = true;
    }
    if (unsent_ || !bell_armed_) return time + submit_retry;
    return cancelling_.empty() ? never : repeat_cancels_at_;
  }

  void wait(nanoseconds span) noexcept override {
    // liburing's waits read the queues, which are not this thread's to touch without the lock.
    __kernel_timespec timeout{span / second, span % second};
    io_uring_getevents_arg argument{};
    if (span != never) argument.ts = reinterpret_cast<std::uintptr_t>(&timeout);
    unsigned flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    if ((ring_.features & feature_no_iowait) != 0) flags |= enter_no_iowait;
    ::syscall(SYS_io_uring_enter, ring_.ring_fd, 0, 1, flags, &argument, sizeof argument);
  }

  void interrupt() noexcept override { bell_.ring(); }

  bool has_work() const noexcept override {
    return unsent_ || kernel_holds_completions() || peek(ring_.cq.khead) != peek(ring_.cq.ktail);
  }

  bool held_by_owner() const noexcept override {
    return (peek(ring_.sq.kflags) & IORING_SQ_TASKRUN) != 0;
  }

 private:
  // From Linux 6.15: a wait is not accounted as I/O wait.
  static constexpr unsigned feature_no_iowait = 1U << 17;
  static constexpr unsigned enter_no_iowait = 1U << 7;
  // A refused submit lacks memory or room for completions, and both pass quickly.
  static constexpr nanoseconds submit_retry = 200 * microsecond;
  // A cancel can miss a request that is between two of the kernel's lists.
  static constexpr nanoseconds cancel_retry = 10 * millisecond;
  // Each thread has its own pool of kernel threads for requests that must block.
  static constexpr unsigned kernel_threads = 16;

  static unsigned peek(const unsigned* word) noexcept {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
  }

  void set_up(const uring_settings& settings) {
    constexpr unsigned cooperative = IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
    unsigned optional = IORING_SETUP_SUBMIT_ALL | (settings.cooperative ? cooperative : 0);
    for (unsigned entries = settings.entries;;) {
      io_uring_params parameters{};
      parameters.flags = IORING_SETUP_CQSIZE | optional;
      parameters.cq_entries = entries * 16;
      const int error = -::io_uring_queue_init_params(entries, &ring_, &parameters);
      if (error == 0) break;
      if (error == EINVAL && optional != 0) {
        optional = (optional & cooperative) != 0 ? IORING_SETUP_SUBMIT_ALL : 0;
      } else if (error == ENOMEM && entries > 8) {
        entries /= 2;  // Rings count against RLIMIT_MEMLOCK.
      } else {
        throw_errno(error, "io_uring_setup");
      }
    }
    std::array limits{kernel_threads, kernel_threads};
    ::io_uring_register_iowq_max_workers(&ring_, limits.data());
  }

  bool supports_all_requests() noexcept {
    constexpr unsigned features = IORING_FEAT_EXT_ARG | IORING_FEAT_NODROP | IORING_FEAT_RSRC_TAGS;
    io_uring_probe* probe = ::io_uring_get_probe_ring(&ring_);
    if (probe == nullptr) return false;
    bool all = (ring_.features & features) == features;  // The last came with multishot polls.
    for (const int code :
         {IORING_OP_POLL_ADD, IORING_OP_ASYNC_CANCEL, IORING_OP_RECV, IORING_OP_SEND,
          IORING_OP_RECVMSG, IORING_OP_SENDMSG, IORING_OP_READ, IORING_OP_WRITE, IORING_OP_FSYNC})
      all = all && ::io_uring_opcode_supported(probe, code) != 0;
    ::io_uring_free_probe(probe);
    return all;
  }

  void describe(io_uring_sqe* entry, io_request& request) const noexcept {
    const auto& [fd, data, size, flags] =
        std::tie(request.fd, request.data, request.size, request.flags);
    const auto bits = static_cast<unsigned>(flags);
    switch (request.kind) {
      case io_kind::poll:
        ::io_uring_prep_poll_add(entry, fd, bits);
        if (request.standing) entry->len = IORING_POLL_ADD_MULTI;
        break;
      case io_kind::receive:
        ::io_uring_prep_recv(entry, fd, data, size, flags);
        break;
      case io_kind::send:
        ::io_uring_prep_send(entry, fd, data, size, flags);
        break;
      case io_kind::receive_message:
        ::io_uring_prep_recvmsg(entry, fd, static_cast<msghdr*>(data), bits);
        break;
      case io_kind::send_message:
        ::io_uring_prep_sendmsg(entry, fd, static_cast<msghdr*>(data), bits);
        break;
      case io_kind::accept:
        fatal("an accept reached the ring");
      case io_kind::read:
        ::io_uring_prep_read(entry, fd, data, size, request.offset);
        break;
      case io_kind::write:
        ::io_uring_prep_write(entry, fd, data, size, request.offset);
        break;
      case io_kind::sync:
        ::io_uring_prep_fsync(entry, fd, 0);
        break;
    }
    // POLL_FIRST came with the same kernel as COOP_TASKRUN.
    if (request.expect_wait && request.kind >= io_kind::receive &&
        request.kind <= io_kind::send_message && (ring_.flags & IORING_SETUP_COOP_TASKRUN) != 0)
      entry->ioprio |= IORING_RECVSEND_POLL_FIRST;
    ::io_uring_sqe_set_data(entry, &request);
  }

  /// Entries run in order, so a cancel always comes after its target, and before any later request
  /// that reuses the target's address.
  void send_queued(nanoseconds time, request_list& finished) noexcept {
    while (!queued_.empty() || !to_cancel_.empty()) {
      io_uring_sqe* entry = ::io_uring_get_sqe(&ring_);
      if (entry == nullptr) {
        if (!flush()) return;
        reap(finished);
      } else if (io_request* target = to_cancel_.pop_front()) {
        ::io_uring_prep_cancel(entry, target, 0);
        ::io_uring_sqe_set_data(entry, nullptr);
        target->progress = io_request::stage::cancelling;
        if (cancelling_.empty()) repeat_cancels_at_ = time + cancel_retry;
        cancelling_.push_back(*target);
      } else {
        describe(entry, *queued_.front());
        mark_sent();
      }
    }
    unsent_ = !flush();
  }

  /// False if entries remain, which a later call submits.
  bool flush() noexcept {
    while (::io_uring_sq_ready(&ring_) > 0) {
      if (submit_fault_ != nullptr && submit_fault_() != 0) return false;
      const int result = ::io_uring_submit(&ring_);
      if (result > 0 || result == -EINTR) continue;
      if (result == 0 || result == -EAGAIN || result == -EBUSY || result == -ENOMEM) return false;
      fatal("io_uring_enter was refused after the ring was set up; try WEFT_BACKEND=epoll");
    }
    return true;
  }

  void repeat_cancels() noexcept {
    while (io_request* target = cancelling_.pop_front()) mark_in_kernel(*target);
  }

  bool kernel_holds_completions() const noexcept {
    return (peek(ring_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
  }

  void reap(request_list& finished) noexcept {
    do {
      if (kernel_holds_completions()) ::io_uring_get_events(&ring_);
      unsigned head = 0;
      unsigned count = 0;
      io_uring_cqe* completion = nullptr;
      io_uring_for_each_cqe(&ring_, head, completion) {
        complete(*completion, finished);
        ++count;
      }
      if (count == 0) return;
      ::io_uring_cq_advance(&ring_, count);
    } while ((peek(ring_.sq.kflags) & IORING_SQ_CQ_OVERFLOW) != 0);
  }

  void complete(const io_uring_cqe& completion, request_list& finished) noexcept {
    void* subject = ::io_uring_cqe_get_data(&completion);
    if (subject == &bell_) {
      if ((completion.flags & IORING_CQE_F_MORE) == 0) bell_armed_ = false;
    } else if (subject != nullptr) {
      auto& request = *static_cast<io_request*>(subject);
      if (request.kind == io_kind::poll && poll_goes_on(request, completion)) return;
      if (request.progress == io_request::stage::cancelling) cancelling_.remove(request);
      finish(request, request.kind == io_kind::poll ? request.result : completion.res, finished);
    }
  }

  /// The kernel ends any poll on `POLLRDHUP`, asked for or not, so a writer to a half-closed peer
  /// would spin. Such a poll goes in again as a standing one, which reports only changes, and is
  /// cancelled once it has reported what was asked. Sets `request.result`.
  bool poll_goes_on(io_request& request, const io_uring_cqe& completion) noexcept {
    const int events = completion.res;
    const bool wanted = events > 0 && (events & (request.flags | ~POLLRDHUP)) != 0;
    if (!request.standing || request.result <= 0)
      request.result = wanted || events < 0 ? events : -ECANCELED;
    if ((completion.flags & IORING_CQE_F_MORE) != 0) {
      if (wanted) cancel(request);
    } else if (wanted || events < 0 || request.cancel_wanted) {
      return false;
    } else {
      request.standing = true;
      requeue(request);
    }
    follow_up_ = true;
    return true;
  }

  doorbell bell_;
  bool bell_armed_ = false;
  bool follow_up_ = false;  // Reaping has left something to send.
  io_uring ring_{};
  request_list cancelling_;
  nanoseconds repeat_cancels_at_ = never;
  int (*submit_fault_)();
};

WEFT_COLD WEFT_INLINE std::unique_ptr<reactor> make_uring_reactor(const uring_settings& settings) {
  return std::make_unique<uring_reactor>(settings);
}

}  // namespace weft::detail
