#pragma once

#include <cstdio>
#include <tuple>
#include <weft/core/environment.hpp>
#include <weft/core/executor.hpp>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/os/system_calls.hpp>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/os/topology.hpp>
#include <weft/detail/reactor/backends.hpp>

namespace weft {

namespace detail {

WEFT_COLD WEFT_INLINE backend wanted_backend(const options& chosen) {
  if (chosen.backend != backend::automatic) return chosen.backend;
  const std::string word = lower_case(environment_text("WEFT_BACKEND"));
  if (word.empty() || word == "automatic" || word == "auto") return backend::automatic;
  if (word == "io_uring" || word == "io-uring" || word == "uring") return backend::io_uring;
  if (word == "epoll") return backend::epoll;
  reject_environment("WEFT_BACKEND", "io_uring, epoll or automatic");
}

WEFT_COLD WEFT_INLINE pool_settings settings_for(const options& chosen) {
  if (chosen.time_slice.count() <= 0)
    throw std::invalid_argument("weft: options.time_slice must be above zero");
  const std::vector<unsigned> cpus = allowed_cpus();
  pool_settings settings;
  settings.cpus = usable_cpus(cpus.size());
  unsigned count = chosen.workers;
  if (count == 0) count = environment_number("WEFT_WORKERS", worker_count::limit).value_or(0);
  if (count == 0) count = settings.cpus;
  settings.pin = chosen.pin && count == cpus.size();
  settings.places = settings.pin ? locate_cpus(cpus) : std::vector<cpu_place>(count);
  settings.time_slice = chosen.time_slice.count();
  const nanoseconds threshold = chosen.stall_threshold.count();
  settings.relaxed_ticks = threshold == 0 || threshold >= tuning::relaxed_stall_threshold;
  settings.heavy_barriers = chosen.knobs.heavy_barriers && enable_heavy_barrier();
  settings.rescue = chosen.knobs.rescue;
  settings.scatter = chosen.knobs.scatter;
  return settings;
}

/// Makes a reactor for each worker, all of one kind, which `kind` then names.
WEFT_COLD WEFT_INLINE std::vector<std::unique_ptr<reactor>> make_reactors(backend& kind,
                                                                          std::size_t count,
                                                                          uring_settings ring) {
  std::vector<std::unique_ptr<reactor>> reactors;
  try {
    while (kind != backend::epoll && reactors.size() < count)
      reactors.push_back(make_uring_reactor(ring));
    if (!reactors.empty()) kind = backend::io_uring;
  } catch (const std::system_error& error) {
    if (kind == backend::io_uring)
      throw_error(error.code(),
                  "weft: io_uring was asked for but cannot be used. Allow it (seccomp, "
                  "kernel.io_uring_disabled, ulimit -l), or choose the epoll backend");
    reactors.clear();
    kind = backend::epoll;
  }
  while (reactors.size() < count) reactors.push_back(make_epoll_reactor());
  return reactors;
}

WEFT_COLD WEFT_INLINE std::string describe_exception(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

WEFT_COLD WEFT_INLINE void print_unhandled(const unhandled_error& report) {
  const char* kind = report.superseded ? "a further" : "unhandled";
  std::fputs(format("weft: {} exception in {}: {}\n",
                    {kind, report.task, describe_exception(report.error)})
                 .c_str(),
             stderr);
  if (!report.superseded) std::terminate();
}

WEFT_COLD WEFT_INLINE error_sink::reference make_error_sink(const options& chosen) {
  return error_sink::make(
      [handler = chosen.on_unhandled](std::string task, std::exception_ptr error, bool superseded) {
        const unhandled_error report{std::move(error), std::move(task), superseded};
        handler ? handler(report) : print_unhandled(report);
      });
}

WEFT_COLD WEFT_INLINE std::unique_ptr<blocking_pool> make_blocking_pool(const options& chosen) {
  if (chosen.blocking_threads <= 0)
    throw std::invalid_argument("weft: options.blocking_threads must be above zero");
  return std::make_unique<blocking_pool>(static_cast<std::size_t>(chosen.blocking_threads),
                                         saturate(chosen.blocking_idle_time), allowed_cpus());
}

}  // namespace detail

WEFT_COLD WEFT_INLINE executor::executor(const options& chosen)
    : backend_(detail::wanted_backend(chosen)), blocking_(detail::make_blocking_pool(chosen)) {
  detail::current_calls().require_kernel("another executor");
  detail::pool_settings settings = detail::settings_for(chosen);
  auto reactors = detail::make_reactors(
      backend_, settings.places.size(),
      {chosen.knobs.ring_entries, settings.heavy_barriers, chosen.knobs.submit_fault});
  auto made = make_pool(chosen, std::move(settings), std::move(reactors));
  made->start_threads();
  pool_ = made.release();
}

WEFT_COLD WEFT_INLINE executor::executor(const options& chosen, detail::pool_settings settings,
                                         std::vector<std::unique_ptr<detail::reactor>> reactors)
    : backend_(weft::backend::epoll),
      blocking_(std::make_unique<detail::blocking_pool>(1, 0, std::vector<unsigned>())),
      pool_(make_pool(chosen, std::move(settings), std::move(reactors)).release()) {
  blocking_->forbid_threads();
}

WEFT_COLD WEFT_INLINE std::unique_ptr<detail::pool> executor::make_pool(
    const options& chosen, detail::pool_settings settings,
    std::vector<std::unique_ptr<detail::reactor>> reactors) {
  auto made = std::make_unique<detail::pool>(std::move(settings), std::move(reactors),
                                             detail::make_error_sink(chosen), this);
  made->observed_by = detail::make_observer(*made, *blocking_, chosen);
  return made;
}

WEFT_COLD WEFT_INLINE executor::~executor() {
  if (pool_->generation != detail::fork_generation()) {
    std::ignore = blocking_.release();  // Its threads are in the parent, as are the workers.
    return;
  }
  if (blocking_->runs_this_thread())
    detail::fatal("an executor was destroyed by its own blocking call, which it would wait for");
  if (const detail::worker* self = detail::current_worker();
      self != nullptr && &self->home == pool_)
    detail::fatal("an executor was destroyed by one of its own tasks, which it would wait for");
  delete pool_;
}

WEFT_INLINE void executor::refuse_on_worker() {
  if (detail::current_worker() != nullptr)
    detail::misuse("run() would block a worker; in a task, co_await the work instead");
}

WEFT_INLINE void executor::refuse_after_fork() const {
  if (pool_->generation != detail::fork_generation())
    detail::misuse("an executor cannot be used after fork(); make a new one in the child");
}

WEFT_INLINE detail::family& executor::root_family(detail::worker* self) {
  refuse_after_fork();
  return self != nullptr && &self->home == pool_ ? self->roots : pool_->guests;
}

WEFT_COLD WEFT_INLINE group executor::make_group(std::string name, double weight,
                                                 const std::vector<unsigned>& confined_to) {
  std::vector<bool> allowed(confined_to.empty() ? 0 : workers());
  for (const unsigned index : confined_to) allowed[pool_->pin_to(index, 0).index] = true;
  return group(pool_->groups.add(*pool_, std::move(name), detail::checked_weight(weight),
                                 std::move(allowed)));
}

WEFT_INLINE detail::blocking_pool& detail::blocking_pool_of(worker& self) noexcept {
  return static_cast<executor*>(self.home.facade)->blocking_pool();
}

}  // namespace weft
