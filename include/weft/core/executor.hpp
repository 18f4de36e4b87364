#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include <weft/core/blocking_pool.hpp>
#include <weft/core/group.hpp>
#include <weft/core/options.hpp>
#include <weft/core/spawn.hpp>

namespace weft {

struct executor_stats;

namespace detail {
/// This, `executor::stats` and `executor::dump` are defined in <weft/observe/observe.hpp>.
std::unique_ptr<observer> make_observer(pool& home, const blocking_pool& blocking,
                                        const options& chosen);

/// Its `what()`, if it has one.
std::string describe_exception(const std::exception_ptr& error);

/// The default for `options::on_unhandled`.
void print_unhandled(const unhandled_error& report);
}  // namespace detail

/// A set of worker threads, and the tasks that run on them. Its functions work from any thread.
class executor : detail::immovable {
 public:
  /// Throws `std::invalid_argument` for a bad option or environment variable, and
  /// `std::system_error` if the system refuses the backend or a thread.
  explicit executor(const options& chosen = {});

  /// Cancels every task and waits for it. Aborts if one of those tasks is the caller.
  ~executor();

  /// Runs work, blocks until it ends and gives its result. Throws `std::logic_error` on a worker.
  template <class... Work>
  decltype(auto) run(Work&&... work) {
    refuse_on_worker();
    return start_from_outside(std::forward<Work>(work)...).get();
  }

  /// As `weft::spawn`.
  template <detail::not_options Work, class... Args>
  [[nodiscard("dropping the handle cancels the task: keep it, or call detach()")]] auto spawn(
      Work&& work, Args&&... args) {
    return start(nullptr, detail::bind_work(std::forward<Work>(work), std::forward<Args>(args)...));
  }

  template <class... Work>
  [[nodiscard("dropping the handle cancels the task: keep it, or call detach()")]] auto spawn(
      const spawn_options& chosen, Work&&... work) {
    return start(&chosen, detail::bind_work(std::forward<Work>(work)...));
  }

  unsigned workers() const noexcept { return static_cast<unsigned>(pool_->workers.size()); }

  /// The backend in use, never `automatic`.
  weft::backend backend() const noexcept { return backend_; }

  /// Makes a group, confined to the listed workers if there are any. An executor has room for 255,
  /// and their names differ. Throws `std::invalid_argument` for a bad name, weight or worker.
  group make_group(std::string name, double weight, const std::vector<unsigned>& confined_to = {});

  /// Counters and sampled histograms: in total, by worker and by group. It wakes no worker. Once
  /// there are groups, it visits every task to count them.
  executor_stats stats() const;

  /// The task tree as text: each task's name, group and state, what it waits for, and each await
  /// in its chain. Tasks with the same stack are listed once. Workers go on running meanwhile, so
  /// it is no snapshot, and it does not wait for one that is stuck.
  std::string dump() const;

  /// For the simulator: it starts no thread, and every task must have ended before it is destroyed.
  executor(const options& chosen, detail::pool_settings settings,
           std::vector<std::unique_ptr<detail::reactor>> reactors);

  /// For the library.
  detail::pool& pool() const noexcept { return *pool_; }
  detail::blocking_pool& blocking_pool() const noexcept { return *blocking_; }
  static void refuse_on_worker();

 private:
  template <class Bound>
  auto start(const spawn_options* chosen, Bound&& work) {
    detail::worker* self = detail::current_worker();
    return detail::spawn_into<true>(self, *pool_, root_family(self), nullptr, chosen,
                                    std::forward<Bound>(work));
  }

  /// As `spawn`, without the code of the fast path, which only a worker can take.
  template <detail::not_options Work, class... Args>
  auto start_from_outside(Work&& work, Args&&... args) {
    return start_from_outside(spawn_options{}, std::forward<Work>(work),
                              std::forward<Args>(args)...);
  }

  template <class... Work>
  auto start_from_outside(const spawn_options& chosen, Work&&... work) {
    auto& block = detail::spawn_with_care(nullptr, *pool_, root_family(nullptr), nullptr, &chosen,
                                          detail::bind_work(std::forward<Work>(work)...));
    return join_handle<detail::result_of<detail::bound_t<Work...>>>(block, true);
  }

  std::unique_ptr<detail::pool> make_pool(const options& chosen, detail::pool_settings settings,
                                          std::vector<std::unique_ptr<detail::reactor>> reactors);
  detail::family& root_family(detail::worker* self);
  void refuse_after_fork() const;

  weft::backend backend_;
  std::unique_ptr<detail::blocking_pool> blocking_;  // It outlives every task.
  detail::pool* pool_;  // Not a smart pointer: tasks still use it while it is being destroyed.
};

/// Runs work on an executor of its own, and gives its result.
template <class... Work>
decltype(auto) run(const options& chosen, Work&&... work) {
  executor::refuse_on_worker();
  return executor(chosen).run(std::forward<Work>(work)...);
}

template <class Work, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<Work>, options>)
decltype(auto) run(Work&& work, Args&&... args) {
  return weft::run(options{}, std::forward<Work>(work), std::forward<Args>(args)...);
}

/// The executor of the calling task. Throws `std::logic_error` on a plain thread.
inline executor& this_executor() {
  return *static_cast<executor*>(
      detail::required_worker("this_executor() was called outside a task").home.facade);
}

/// The index of the worker that runs the calling task. It can change at any await, unless the task
/// is pinned. Throws `std::logic_error` on a plain thread.
inline unsigned this_worker() {
  return detail::required_worker("this_worker() was called outside a task").index;
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/core/executor.ipp>
#endif
