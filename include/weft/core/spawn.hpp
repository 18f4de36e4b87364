#pragma once

#include <utility>
#include <weft/core/join_handle.hpp>

namespace weft {

namespace detail {

WEFT_HOT worker& required_worker(const char* mistake) {
  worker* self = current_worker();
  if (self == nullptr) [[unlikely]]
    misuse(mistake);
  return *self;
}

template <class Bound>
WEFT_HOT auto spawn_here(const spawn_options* options, Bound&& work) {
  worker& self = required_worker("spawn() needs a task; on a plain thread use executor::spawn");
  return spawn_into<true>(&self, self.home, self.roots, nullptr, options,
                          std::forward<Bound>(work));
}

}  // namespace detail

/// Starts a task that the current executor owns, and gives its `join_handle`. The task may outlive
/// the caller, so it owns the callable and its arguments, and no cancel or deadline of the
/// caller's reaches it. While the executor stops, the work is destroyed without running.
template <detail::not_options Work, class... Args>
[[nodiscard("dropping the handle cancels the task: keep it, or call detach()")]] WEFT_HOT auto
spawn(Work&& work, Args&&... args) {
  return detail::spawn_here(
      nullptr, detail::bind_work(std::forward<Work>(work), std::forward<Args>(args)...));
}

/// The same with options. Throws `std::invalid_argument` for a worker that it cannot run on.
template <class... Work>
[[nodiscard("dropping the handle cancels the task: keep it, or call detach()")]] auto spawn(
    const spawn_options& options, Work&&... work) {
  return detail::spawn_here(&options, detail::bind_work(std::forward<Work>(work)...));
}

}  // namespace weft
