#pragma once

#include <cerrno>
#include <exception>
#include <memory>
#include <weft/core/drain.hpp>
#include <weft/core/generator_frame.hpp>

namespace weft::detail {

WEFT_INLINE task<step_result> run_to_next_item(generator_promise_base& promise, task<> frame) {
  step_result result;
  promise.keeper = &result.rest;
  try {
    co_await frame;
  } catch (const std::exception&) {
    const task_block& step = *current_task();
    const bool consequence = handling_a_consequence();
    if (consequence && step.is_cancelled()) throw;  // It turns into a cancel.
    result.failure = std::make_unique<kept_error>();
    result.failure->error = std::current_exception();
    result.failure->source = describe_task(step);
    if (!consequence) result.failure->sink = step.host().home.errors->share();
  }
  co_return std::move(result);
}

WEFT_INLINE generator_frame::~generator_frame() {
  if (awaited_) fatal("a generator was destroyed while a task was awaiting it");
  if (!borrows_ || !step_ || step_.done()) return;
  if (worker* self = current_worker()) {
    cancel_and_drain(*self, step_.borrowed_block());
  } else {
    step_.cancel();
    step_.borrowed_block().block_until_done();
  }
}

WEFT_INLINE void generator_frame::swap(generator_frame& other) noexcept {
  if (awaited_ || other.awaited_) fatal("a generator was moved while a task was awaiting it");
  std::swap(promise_, other.promise_);
  std::swap(resting_, other.resting_);
  std::swap(step_, other.step_);
  std::swap(borrows_, other.borrows_);
  std::swap(cut_short_, other.cut_short_);
}

WEFT_INLINE void generator_frame::start_step(worker& self, const task_block& consumer) {
  spawn_options pinned;
  pinned.worker = self.index;
  cut_short_ = true;  // If the spawn throws, the frame is gone.
  step_ =
      spawn_into<true>(&self, self.home, self.steps, nullptr, consumer.mobile ? nullptr : &pinned,
                       bind_work(run_to_next_item(*promise_, std::move(resting_))));
  cut_short_ = false;
}

WEFT_INLINE bool generator_wait::start(worker& self) {
  if (frame_.awaited_) misuse("a generator can be awaited by only one task at a time");
  if (frame_.promise_ == nullptr && !closing_) misuse("this generator has been moved from");
  if (!frame_.step_) {
    if (closing_) return true;
    if (task->is_cancelled()) {
      status = aborted;
    } else if (frame_.cut_short_) {
      status = ECANCELED;
    }
    if (status != 0 || !frame_.resting_) return true;
    frame_.start_step(self, *task);
  }
  end_.emplace(frame_.step_.borrowed_end()).task = task;
  frame_.awaited_ = true;
  if (end_->start(self)) return true;
  if (closing_) frame_.step_.cancel();  // After joining, by which a drain knows that it is wanted.
  return false;
}

WEFT_INLINE bool generator_wait::withdraw(worker& self) noexcept {
  if (!closing_ && !task->is_cancelled()) return end_->withdraw(self);
  // The task is about to unwind, and may take with it what the generator borrows.
  frame_.step_.cancel();
  return false;
}

WEFT_INLINE std::int16_t generator_wait::outcome() noexcept {
  if (!end_) return status;
  end_.reset();
  frame_.awaited_ = false;
  if (status != 0) return status;
  auto joined = frame_.step_.as_operation();
  joined.task = task;
  if (joined.outcome() != 0) {
    frame_.step_.detach();
    frame_.cut_short_ = true;
    if (!closing_) status = aborted;
  }
  return status;
}

WEFT_INLINE void generator_wait::collect() {
  if (frame_.step_) {
    step_result result = std::move(frame_.step_).as_operation().value();
    if (result.failure) std::rethrow_exception(std::exchange(result.failure->error, nullptr));
    frame_.resting_ = std::move(result.rest);
  }
  if (!closing_) return;
  frame_.resting_ = {};
  frame_.cut_short_ = false;
}

}  // namespace weft::detail
