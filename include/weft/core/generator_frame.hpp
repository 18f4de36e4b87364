#pragma once

// A generator between two items is only a frame, with no task. Each `next` spawns a task, a step,
// that calls the frame, and `co_yield` returns from that call with the frame still alive. So a step
// can run on after its `next` has timed out, and whoever holds a resting frame may destroy it.
//
// A destructor cannot await a step that runs on. If the generator borrows, a plain thread blocks
// for the step, and a task drains it: see drain.hpp.
//
// Rejected: cancelling the step when `next` times out, which would lose the generator; and aborting
// in the destructor, as a timeout would then end a program whose lender lives on.

#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <weft/core/join_handle.hpp>

namespace weft::detail {

/// The part of a generator's promise that does not depend on its items.
struct generator_promise_base : promise<void> {
  struct pause : awaiter_base {
    pause() noexcept {}  // NOLINT(modernize-use-equals-default): no aggregate, for GCC 12.
    bool await_ready() const noexcept { return false; }
    void await_resume() const noexcept {}
  };

  /// The ownership of this frame, as a task that goes on from where the frame is suspended.
  weft::task<> remainder() noexcept { return promise<void>::get_return_object(); }

  /// Goes back to the caller as the frame's end does, and gives it the frame.
  pause hand_back() noexcept {
    *keeper = remainder();
    static_cast<void>(final_suspend());
    return {};
  }

  weft::task<>* keeper = nullptr;
};

/// An error that a step keeps, like an item. If nobody asks for it, the `next` that began the step
/// has timed out, which supersedes it; as the step's own error it would end the program.
struct kept_error : immovable {
  ~kept_error() {
    if (error && sink) sink->report(std::move(source), std::move(error), true);
  }

  std::exception_ptr error;
  error_sink::reference sink;  // Null if the error only follows from another task's end.
  std::string source;
};

struct step_result {
  task<> rest;  // Empty if the generator has ended.
  std::unique_ptr<kept_error> failure;
};

/// Owns a generator's frame, or the step that has it.
class generator_frame {
 public:
  generator_frame() = default;
  generator_frame(generator_promise_base& frame, bool borrows) noexcept
      : promise_(&frame), resting_(frame.remainder()), borrows_(borrows) {}
  generator_frame(generator_frame&& other) noexcept { swap(other); }
  generator_frame& operator=(generator_frame other) noexcept {
    swap(other);
    return *this;
  }
  ~generator_frame();

  /// The promise of a frame that rests at a `co_yield`, or null after its end.
  generator_promise_base* resting() const noexcept { return resting_ ? promise_ : nullptr; }

  bool borrows() const noexcept { return borrows_; }

 private:
  friend class generator_wait;

  void swap(generator_frame& other) noexcept;
  void start_step(worker& self, const task_block& consumer);

  generator_promise_base* promise_ = nullptr;
  task<> resting_;
  join_handle<step_result> step_;
  bool borrows_ = false;
  bool awaited_ = false;
  bool cut_short_ = false;  // It ended by cancellation, which must not pass for its real end.
};

/// Waits until a generator rests or has ended.
class generator_wait : public operation {
 public:
  static constexpr bool starts_when_cancelled = true;

  bool start(worker& self);
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  std::string describe() const override { return "a generator"; }
  std::int16_t outcome() noexcept;

 protected:
  generator_wait(generator_frame& frame, bool closing) noexcept
      : frame_(frame), closing_(closing) {}
  generator_wait(generator_wait&&) = default;
  ~generator_wait() = default;

  /// The first step of `value`: takes the frame back, or rethrows what ended it.
  void collect();

  generator_frame& frame_;

 private:
  struct step_end final : task_end {
    explicit step_end(task_end&& plain) noexcept : task_end(std::move(plain)) {}
  };

  slot<step_end> end_;
  bool closing_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/core/generator_frame.ipp>
#endif
