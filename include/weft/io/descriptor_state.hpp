#pragma once

// What the operations on one descriptor share.
//
// The kernel resolves a number when it issues a request, and a ring's requests outlive `close`. So
// an operation enters the `active` list before it uses the number, and leaves after its last
// completion. Closing bars the entrance and cancels what is inside, on whichever rings hold it; the
// last to leave gives the number back.
//
// The lock is never biased. Sockets move between workers with their tasks, where each move would
// cost a claim, and a locked instruction is small beside the system call that follows it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <weft/core/operation.hpp>
#include <weft/detail/os/system_calls.hpp>
#include <weft/detail/sched/waiter_list.hpp>
#include <weft/io/tear.hpp>

namespace weft::detail {

class blocking_pool;
struct blocking_job;

/// An operation's place in the `active` list.
struct descriptor_user {
  /// Under the descriptor's lock. True if it has taken a job back that no thread had begun; the
  /// request's result is then `-ECANCELED`, and nobody else will wake its waiter.
  bool recall_job() noexcept;

  io_request request;
  // These are set under the descriptor's lock.
  worker* ring = nullptr;  // Where it last submitted.
  blocking_pool* threads = nullptr;
  blocking_job* job = nullptr;  // What it last gave to `threads`.
  descriptor_user* next = nullptr;
  descriptor_user* previous = nullptr;
};

/// How a descriptor's bytes travel.
enum class transport : std::uint8_t {
  socket,       // Receives go through the ring. Sends, which rarely wait, do so only in batches.
  polled,       // Direct `read` and `write` calls, with polls between them.
  file,         // All goes through the ring, or without one to a blocking thread.
  shared_file,  // Always the latter: a ring does not lock the position against other writers.
};

class descriptor_state : immovable {
 public:
  descriptor_state(system_calls& its_calls, int number, transport its_kind,
                   std::string label = {}) noexcept
      : calls(its_calls), fd(number), kind(its_kind), label_(std::move(label)) {}
  virtual ~descriptor_state() = default;

  /// Its address or path, for errors and dumps.
  WEFT_INLINE virtual std::string name() const;

  /// Makes the non-blocking call that `request` describes, and gives a `request.result`. For
  /// `accept`, `data` is a `socket_name`. A write does not raise `SIGPIPE`.
  WEFT_INLINE virtual int perform(const io_request& request) noexcept;

  /// Bars new operations and cancels the pending ones. Any thread that holds no lock.
  void shut(worker* self) noexcept;

  /// Closes the number, and wakes `closers`. For whoever finds it `closed` with nobody `active`.
  void give_back(worker* self) noexcept;

  void add_reference(worker* self) noexcept;
  void drop_reference(worker* self) noexcept;
  /// `shut`, then `drop_reference`.
  void abandon() noexcept;

  guard hold(worker* self) noexcept { return {lock_, self, guard::unbiased}; }
  adaptive_lock& lock() noexcept { return lock_; }

  system_calls& calls;
  const int fd;
  const transport kind;
  published<bool> drained;  // The last read did not fill its buffer, so the next will wait.
  bool is_tcp = false;      // A connection, whose short read proves that nothing more had come.
  edge_record edges;        // For those only. Its identity is set once, under the lock.
  // Of a `transport::file`. The ring loses the kernel's when a transfer fails part of the way.
  published<std::uint64_t> position;

  // Under the lock.
  bool closed = false;
  bool given_back = false;
  bool writing = false;  // Somebody has the write turn.
  std::int16_t close_status = 0;
  std::uint32_t references = 1;
  tear torn;
  list<descriptor_user> active;
  waiter_list writers;  // Waiting for the turn.
  waiter_list closers;  // Waiting for `given_back`.

 private:
  adaptive_lock lock_;
  std::string label_;
};

/// Owns a descriptor, as a member of a public type. It belongs to no executor or thread.
class descriptor_handle {
 public:
  descriptor_handle() = default;
  descriptor_handle(descriptor_handle&& other) noexcept
      : state_(std::exchange(other.state_, nullptr)) {}
  descriptor_handle& operator=(descriptor_handle other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~descriptor_handle() {
    if (state_ != nullptr) state_->abandon();
  }

  /// Makes a `State(calls, fd, args...)`. If that throws, `fd` is closed.
  template <class State = descriptor_state, class... Args>
  static descriptor_handle make(system_calls& calls, int fd, Args&&... args) {
    descriptor_handle made;
    try {
      made.state_ = new State(calls, fd, std::forward<Args>(args)...);
    } catch (...) {
      calls.close(fd);
      throw;
    }
    return made;
  }

  /// Throws `std::logic_error` if there is none.
  descriptor_state& operator*() const {
    if (state_ == nullptr) [[unlikely]]
      misuse("this stream or socket is empty: it was moved from, or never opened");
    return *state_;
  }
  descriptor_state* operator->() const { return &**this; }
  descriptor_state* get() const noexcept { return state_; }

  bool is_open() const noexcept;

  /// A second owner. The first of the two to die closes the descriptor.
  descriptor_handle share() const {
    descriptor_handle other;
    (*this)->add_reference(current_worker());
    other.state_ = state_;
    return other;
  }

  /// Gives the number up without closing it. Throws if it is closed or in use.
  int release();

 private:
  descriptor_state* state_ = nullptr;
};

/// Sets `O_NONBLOCK` and `FD_CLOEXEC` on a descriptor that came from outside, or throws.
void prepare_foreign_descriptor(int fd);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/io/descriptor_state.ipp>
#endif
