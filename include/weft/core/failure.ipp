#pragma once

#include <cxxabi.h>

#include <typeinfo>
#include <weft/core/error.hpp>
#include <weft/core/failure.hpp>
#include <weft/detail/base/format.hpp>

namespace weft::detail {

WEFT_INLINE bool handling_a_consequence() noexcept {
  try {
    throw;
  } catch (const std::system_error& error) {
    return error.code() == errc::broken || error.code() == errc::closed ||
           error.code() == std::errc::operation_canceled;
  } catch (...) {
    return false;
  }
}

[[gnu::cold]] WEFT_INLINE void record_exception(task_block& task, call_site* caller) noexcept {
  // To find the type by rethrowing would double the cost of each cancelled frame.
  const std::type_info* type = abi::__cxa_current_exception_type();
  const bool was_cancelled = type != nullptr && *type == typeid(cancelled);
  task.end = was_cancelled ? task_block::ending::cancelled : task_block::ending::failed;
  if (caller != nullptr) {
    caller->error = std::current_exception();
    return;
  }
  if (was_cancelled) return;

  // A cancel reaches tasks one by one, so one may first see that its partner has gone. The root
  // family of guests is the first that a stopping executor cancels. That counts only for a root
  // task: a child may be behind a shield, and its error rises to the root anyway.
  worker& self = task.host();
  const bool consequence = handling_a_consequence();
  if (consequence && (task.is_cancelled() || task.parent->is_cancelled(self) ||
                      (!task.parent->supervised() && self.home.guests.is_cancelled(self)))) {
    task.end = task_block::ending::cancelled;
    return;
  }

  ::new (&task.error) std::exception_ptr(std::current_exception());
  if (!task.parent->supervised()) return;
  if (auto superseded = task.parent->fail(self, task.error, consequence))
    self.home.errors->report(describe_task(task), std::move(superseded), true);
}

[[gnu::cold]] WEFT_INLINE void rethrow_from(task_block& task, call_site& caller) {
  task.end = task_block::ending::normal;
  std::rethrow_exception(std::exchange(caller.error, nullptr));
}

WEFT_COLD WEFT_INLINE std::string describe_task(const task_block& task) {
  return describe_task(task, name_of(task));
}

WEFT_COLD WEFT_INLINE std::string describe_task(const task_block& task, const char* name) {
  std::string text = "task";
  if (name != nullptr) text += format(" \"{}\"", {name});
  if (const std::source_location at = task.location; at.line() != 0)
    text += format(" (last await at {}:{})", {at.file_name(), at.line()});
  return text;
}

}  // namespace weft::detail
