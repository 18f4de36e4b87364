#pragma once

#include <poll.h>
#include <sys/uio.h>

#include <new>
#include <weft/core/executor.hpp>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/service.hpp>
#include <weft/io/io_call.hpp>

namespace weft::detail {

WEFT_INLINE bool io_call::enter(const guard& held) noexcept {
  refer(held);
  if (target_.closed) {
    status_ = status_of(errc::closed);
    return false;
  }
  if (!std::exchange(entered_, true)) target_.active.push_back(*this);
  return true;
}

WEFT_INLINE bool io_call::enter(worker* self) noexcept {
  return entered_ || enter(target_.hold(self));
}

WEFT_INLINE bool io_call::leave(const guard& /*held*/, bool for_good) noexcept {
  if (!std::exchange(entered_, false)) return false;
  target_.active.remove(*this);
  ring = nullptr;
  job = nullptr;
  if (target_.closed) return target_.active.empty();
  if (for_good) {
    referenced_ = false;
    --target_.references;  // Never the last: the handle lets go only after closing.
  }
  return false;
}

WEFT_INLINE void io_call::leave(worker* self, bool for_good) noexcept {
  if (!entered_) return;
  const bool last = leave(target_.hold(self), for_good);
  if (last) target_.give_back(self);
}

/// Whether the worker is getting through a batch of completions.
WEFT_INLINE bool serves_many(const worker& self) noexcept {
  return self.reaped >= tuning::send_batch && self.queue.length() > 0;
}

WEFT_INLINE bool io_call::expects_nothing_yet(const worker& self) const noexcept {
  if (kind_ != io_kind::receive) return false;
  // A poll that goes by edges is free, and puts the read behind the batch, when more may have come.
  return target_.drained || (target_.is_tcp && self.io->stamp() != 0 && serves_many(self));
}

WEFT_INLINE bool io_call::uses_ring(const worker& self) const noexcept {
  if (!self.io->performs_io()) return false;
  // A direct send is quicker for one task, and a batch on the ring is cheaper for many.
  if (kind_ == io_kind::send || kind_ == io_kind::send_message) return serves_many(self);
  return kind_ == io_kind::receive || kind_ == io_kind::receive_message ||
         target_.kind == transport::file;
}

WEFT_INLINE bool io_call::uses_thread(const worker& self) const noexcept {
  return target_.kind >= transport::file && !uses_ring(self);
}

WEFT_INLINE bool io_call::read_cached(worker& self) noexcept {
  if (target_.kind < transport::file || kind_ != io_kind::read ||
      request.size > largest_cached_read)
    return false;
  if (!enter(&self)) return true;
  const iovec piece{request.data, request.size};
  const auto at = static_cast<off_t>(request.offset);
  // Some kernels give 0 for bytes that are merely not cached.
  const ssize_t cached = ::preadv2(target_.fd, &piece, 1, at, RWF_NOWAIT);
  return cached > 0 && conclude(static_cast<int>(cached));
}

WEFT_INLINE int io_call::delegate(worker& self, blocking_job& work, wait& waiter) noexcept {
  request.waiter = &waiter;
  // Not under the descriptor's lock, as it may start a thread. So a close may come in between.
  if (const int refusal = blocking_pool_of(self).submit(work, waiter)) return refusal;
  guard held = target_.hold(&self);
  if (!entered_) return 0;  // The job has run, and left.
  threads = &blocking_pool_of(self);
  job = &work;
  if (target_.closed && recall_job()) held.wake(waiter);
  return 0;
}

WEFT_INLINE bool io_call::recall(worker& self) noexcept {
  const guard held = target_.hold(&self);
  return recall_job();
}

WEFT_INLINE bool io_call::offload(worker& self) noexcept {
  struct transfer final : blocking_job {
    explicit transfer(io_call& its_call) noexcept : call(its_call) {}
    void run() noexcept override { call.request.result = call.perform(); }
    io_call& call;
  };
  {
    const guard held = target_.hold(&self);
    job = nullptr;  // The one before is about to be deleted.
    if (!enter(held)) return true;
  }
  request.kind = kind_;
  job_.reset(new (std::nothrow) transfer(*this));
  wait& waiter = *static_cast<wait*>(request.waiter);
  status_ = static_cast<std::int16_t>(job_ ? delegate(self, *job_, waiter) : ENOMEM);
  return status_ != 0;
}

WEFT_INLINE bool io_call::submit(worker& self, bool as_poll) noexcept {
  request.fd = target_.fd;
  request.kind = as_poll ? io_kind::poll : kind_;
  request.flags = flags_;
  if (request.kind != kind_) {
    const bool outward =
        kind_ == io_kind::send || kind_ == io_kind::send_message || kind_ == io_kind::write;
    request.flags = outward ? POLLOUT : POLLIN;
  }
  // Under the descriptor's lock, so that a close either comes first or finds the request.
  const guard held = target_.hold(&self);
  if (!enter(held)) return true;
  if (target_.is_tcp && self.io->stamp() != 0) {
    if (target_.edges.identity == 0) target_.edges.identity = draw_stamp();
    request.edges = &target_.edges;
  }
  ring = &self;
  const own_hold inside(self.lock);
  self.io->submit(request);
  return false;
}

WEFT_INLINE int io_call::perform() noexcept {
  request.kind = kind_;
  request.flags = flags_;
  return target_.perform(request);
}

WEFT_INLINE int io_call::perform_on(const worker& self) noexcept {
  const std::uint64_t stamp = self.io->stamp();
  const int result = perform();
  if (kind_ == io_kind::receive && (result == -EAGAIN || is_short(result)))
    target_.edges.empty_at = stamp;
  return result;
}

WEFT_INLINE bool io_call::conclude(int result) noexcept {
  if (result == -EAGAIN || result == -EINTR) return false;
  request.result = result;
  status_ = static_cast<std::int16_t>(result < 0 ? -result : 0);
  if (advances_ && result > 0) target_.position += count();
  if (kind_ == io_kind::receive) target_.drained = is_short(result);
  return true;
}

WEFT_INLINE bool io_call::try_directly(worker& self) noexcept {
  return !enter(&self) || conclude(perform_on(self));
}

WEFT_INLINE bool io_call::begin(worker& self, wait& waiter, bool expect_wait) noexcept {
  if (interrupted_) {
    status_ = wait::aborted;
    return true;
  }
  request.waiter = &waiter;
  request.expect_wait = expect_wait;
  if (read_cached(self)) return true;
  if (uses_ring(self)) {
    // Datagrams queue up on one socket, and the ring would take only one in each round.
    if (kind_ == io_kind::receive_message && !std::exchange(request.expect_wait, true) &&
        try_directly(self))
      return true;
    return submit(self, false);
  }
  if (uses_thread(self)) return offload(self);
  return (!expect_wait && try_directly(self)) || submit(self, true);
}

WEFT_INLINE bool io_call::resume(worker& self) noexcept {
  int result = request.result;
  const bool cancelled = result == -ECANCELED;  // By us, by a close, or by the kernel unasked.
  if (request.kind != kind_ && result >= 0) result = perform_on(self);
  if (!cancelled && conclude(result)) return true;
  if (!interrupted_ && uses_thread(self)) return offload(self);
  if (!interrupted_) return submit(self, result == -EAGAIN || !uses_ring(self));
  status_ = wait::aborted;
  return true;
}

WEFT_INLINE void io_call::interrupt(worker& self) noexcept {
  interrupted_ = true;
  if (job_ && recall(self)) wake(&self, *static_cast<wait*>(request.waiter));
  if (ring == nullptr) return;
  const visit inside(*ring, &self);  // The task may have been stolen since it submitted.
  ring->io->cancel(request);
}

WEFT_INLINE bool io_call::watch(worker& self, wait& waiter) noexcept {
  request.waiter = &waiter;
  interrupted_ = false;
  return submit(self, true);
}

WEFT_INLINE selectable::removal io_call::unwatch(worker& self) noexcept {
  if (interrupted_) return selectable::removal::lost;  // It was pending, and has now completed.
  wait& waiter = *static_cast<wait*>(request.waiter);
  const visit inside(*ring, &self);
  if (request.progress != io_request::stage::finished) {
    if (ring->io->retract(request)) return selectable::removal::lost;
    ring->io->cancel(request);
    // A poll's cancel mostly completes at once. Waiting for the loop to send it would cost each
    // losing arm a whole round of the worker's other tasks.
    if (ring == &self) collect(self, now());
  }
  if (request.progress != io_request::stage::finished) {
    waiter.hold = wait::standing::alone;  // Its completion now wakes the task without a claim.
    interrupted_ = true;
    return selectable::removal::pending;
  }
  const bool won = waiter.hold == wait::standing::taken;
  return won ? selectable::removal::won : selectable::removal::lost;
}

}  // namespace weft::detail
