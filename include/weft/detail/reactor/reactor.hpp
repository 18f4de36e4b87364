#pragma once

// The seam between the scheduler and the kernel. Every backend can wait for readiness; one that
// `performs_io` also carries out transfers. Above the seam, `-EAGAIN` always means "wait for
// readiness, then try again", so the logic of sockets is the same for all backends.
//
// A reactor is part of its worker's state: only the holder of the worker's lock calls it, unless
// a function says otherwise. That may be a rescuer, so nothing here is tied to a thread.

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <weft/detail/base/config.hpp>
#include <weft/detail/base/list.hpp>
#include <weft/detail/base/published.hpp>
#include <weft/detail/base/time.hpp>
#include <weft/detail/reactor/edges.hpp>

namespace weft::detail {

enum class io_kind : std::uint8_t {
  poll,             // flags: POLLIN and its kin. The result is the events that hold.
  receive,          // data, size, flags
  send,             // data, size, flags
  receive_message,  // data: a msghdr; flags
  send_message,     // data: a msghdr; flags
  accept,           // data: a socket_name. Always a direct call, never submitted.
  read,             // data, size, offset
  write,            // data, size, offset
  sync,
};

/// One request. It, and all that it points to, must live until `reactor::poll` hands it back.
struct io_request {
  enum class stage : std::uint8_t { finished, queued, in_kernel, to_cancel, cancelling };
  static constexpr std::uint64_t current_position = ~std::uint64_t{0};

  io_kind kind = io_kind::poll;
  bool expect_wait = false;  // A hint that trying at once would be futile.
  int fd = -1;
  int flags = 0;
  std::uint32_t size = 0;
  void* data = nullptr;
  std::uint64_t offset = current_position;
  // If set, a poll for POLLIN may go by it, and may then end when there is nothing to read.
  const edge_record* edges = nullptr;
  void* waiter = nullptr;  // The submitter's; the reactor does not look at it.
  int result = 0;          // As the system call's, with errors negated.

  // The reactor's.
  stage progress = stage::finished;
  bool cancel_wanted = false;
  bool standing = false;    // A poll that the kernel keeps after it has reported.
  std::uint32_t place = 0;  // Among the polls of its descriptor.
  io_request* next = nullptr;
  io_request* previous = nullptr;
};

using request_list = list<io_request>;

class reactor : immovable {
 public:
  virtual ~reactor() = default;

  /// If false, only `io_kind::poll` may be submitted. Any thread.
  bool performs_io() const noexcept { return performs_io_; }

  /// The latest that it has drawn (see edges.hpp), or 0 if it does not go by edges. Any thread.
  std::uint64_t stamp() const noexcept { return stamp_.load(std::memory_order_acquire); }

  /// How many requests have been submitted and not handed back. Any thread.
  std::uint64_t outstanding() const noexcept { return submitted_ - completed_; }
  std::uint64_t submitted() const noexcept { return submitted_; }
  std::uint64_t completed() const noexcept { return completed_; }

  /// Queues a request for the next `poll`.
  void submit(io_request& request) noexcept {
    request.progress = io_request::stage::queued;
    request.cancel_wanted = request.standing = false;
    queued_.push_back(request);
    ++submitted_;
    unsent_ = true;
  }

  /// Asks for an early end. The request still gets one try and one completion, which may be a
  /// success. This touches no kernel state, so it is allowed while the owner is in `wait`.
  void cancel(io_request& request) noexcept {
    request.cancel_wanted = true;
    if (request.progress != io_request::stage::in_kernel) return;
    in_kernel_.remove(request);
    request.progress = io_request::stage::to_cancel;
    to_cancel_.push_back(request);
    unsent_ = true;
  }

  /// Takes back an unfinished poll at once, so that it gets no completion. False if only `cancel`
  /// can end it. Like that, it is allowed while the owner is in `wait`.
  bool retract(io_request& request) noexcept {
    if (request.progress == io_request::stage::queued) {
      queued_.remove(request);
    } else if (request.progress == io_request::stage::in_kernel && forget(request)) {
      in_kernel_.remove(request);
    } else {
      return false;
    }
    request.progress = io_request::stage::finished;
    ++completed_;
    return true;
  }

  /// Cancels the requests that only wait for a socket or a pipe, if `may_move` accepts them. To
  /// their submitters that is the kernel's unasked `ECANCELED`, so they submit again where they
  /// are.
  template <class Test>
  void evict(Test may_move) noexcept {
    for (io_request* rest : {in_kernel_.front(), queued_.front()}) {
      while (rest != nullptr) {
        io_request& request = *std::exchange(rest, rest->next);
        if (request.kind <= io_kind::receive_message && may_move(request)) cancel(request);
      }
    }
  }

  /// Sends what is queued and adds what has finished to `finished`. It never blocks.
  virtual void poll(nanoseconds time, request_list& finished) noexcept = 0;

  /// Called by the owner after `poll` and before `wait`. Gives the latest time to wait until.
  virtual nanoseconds prepare_to_wait(nanoseconds time) noexcept = 0;

  /// Blocks the owner, without its lock, until there is something to poll for, `interrupt` has
  /// been called or `span` has passed. It may return early.
  virtual void wait(nanoseconds span) noexcept = 0;

  /// Ends the current or next `wait`. Any thread.
  virtual void interrupt() noexcept = 0;

  /// Whether `poll` would probably do something. Any thread.
  virtual bool has_work() const noexcept = 0;

  /// Whether completions are held up until the owner's thread next enters the kernel. Any thread.
  virtual bool held_by_owner() const noexcept { return false; }

 protected:
  explicit reactor(bool performs_io) noexcept : performs_io_(performs_io) {}

  /// Drops a poll that the backend has taken, if that needs no answer from the kernel.
  virtual bool forget(io_request& /*request*/) noexcept { return false; }

  /// Moves the first queued request on, once the backend has taken it.
  void mark_sent() noexcept { mark_in_kernel(*queued_.pop_front()); }

  void mark_in_kernel(io_request& request) noexcept {
    request.progress = io_request::stage::in_kernel;
    in_kernel_.push_back(request);
    if (request.cancel_wanted) cancel(request);
  }

  /// For a request that has ended in the kernel with no cancel wanted, and is to go in again.
  void requeue(io_request& request) noexcept {
    in_kernel_.remove(request);
    request.progress = io_request::stage::queued;
    queued_.push_back(request);
    unsent_ = true;
  }

  void finish(io_request& request, int result, request_list& finished) noexcept {
    if (request.progress == io_request::stage::in_kernel) in_kernel_.remove(request);
    if (request.progress == io_request::stage::to_cancel) to_cancel_.remove(request);
    request.progress = io_request::stage::finished;
    request.result = result;
    finished.push_back(request);
    ++completed_;
  }

  request_list queued_;
  request_list to_cancel_;
  published<bool> unsent_;  // Whether either list may hold something.
  published<std::uint64_t> stamp_;

 private:
  request_list in_kernel_;
  bool performs_io_;
  published<std::uint64_t> submitted_;
  published<std::uint64_t> completed_;
};

}  // namespace weft::detail
