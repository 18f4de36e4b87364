#pragma once

#include <exception>
#include <string>
#include <weft/detail/sched/scheduler.hpp>

namespace weft::detail {

/// Called in a handler, for an exception that leaves a frame. It goes to `caller`; without one it
/// ends the task, and cancels the task's supervised siblings before the frame's arguments die.
void record_exception(task_block& task, call_site* caller) noexcept;

/// In a handler: whether the exception only says that some other task has failed or stopped.
bool handling_a_consequence() noexcept;

/// Throws the exception that a callee left with its caller.
[[noreturn]] void rethrow_from(task_block& task, call_site& caller);

/// The task's own name or the one that it inherits, or null.
inline const char* name_of(const task_block& task) noexcept {
  return task.inherited != nullptr ? task.inherited->name : nullptr;
}

/// The task's name, if it has one, and its latest await.
std::string describe_task(const task_block& task);
std::string describe_task(const task_block& task, const char* name);

/// For a destructor: whether its object dies because of an exception. Unlike
/// `std::uncaught_exceptions` alone, this also holds for a failed coroutine's arguments.
inline bool dying_by_exception() noexcept {
  const task_block* task = current_task();
  return std::uncaught_exceptions() > 0 ||
         (task != nullptr && task->end != task_block::ending::normal);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/core/failure.ipp>
#endif
