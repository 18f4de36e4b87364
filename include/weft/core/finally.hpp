#pragma once

#include <atomic>
#include <exception>
#include <type_traits>
#include <utility>
#include <weft/core/nursery.hpp>
#include <weft/core/shield.hpp>

namespace weft {

namespace detail {

/// Starts its child even in a cancelled scope. The child's first await then throws.
template <class Bound>
class always_started final : public nested<Bound> {
 public:
  static constexpr bool starts_when_cancelled = true;

  explicit always_started(Bound&& work) : nested<Bound>(std::move(work)) {}

  bool start(worker& self) noexcept {
    this->child_.cancelled.store(this->task->is_cancelled(), std::memory_order_relaxed);
    return nested<Bound>::start(self);
  }
};

template <class Bound, class Cleanup>
class work_then_cleanup {
  using value_type = result_of<Bound>;

 public:
  work_then_cleanup(Bound&& work, Cleanup&& cleanup)
      : work_(std::move(work)), cleanup_(std::move(cleanup)) {}

  task<value_type> operator()() {
    slot<value_type> result;
    std::exception_ptr error;
    bool interrupted = false;
    try {
      if constexpr (std::is_void_v<value_type>) {
        co_await work_;
      } else {
        result.emplace(co_await work_);
      }
    } catch (const cancelled&) {
      interrupted = true;
    } catch (...) {
      error = std::current_exception();
    }

    try {
      static_cast<void>(co_await cleanup_);
    } catch (const cancelled&) {
      interrupted = true;
    } catch (...) {
      if (!error) throw;
      const task_block& self = *current_task();
      self.host().home.errors->report(describe_task(self), std::current_exception(), true);
    }

    if (error) std::rethrow_exception(error);
    if (interrupted) throw_cancelled();
    co_return result.take();
  }

 private:
  always_started<Bound> work_;
  shielded<Cleanup> cleanup_;
};

}  // namespace detail

/// Awaits `work` and then, however that ends, `cleanup` behind a `shield`. Gives the work's result.
/// Both start even in a scope that is already cancelled, where the work's first await throws.
///
/// If only the cleanup fails, its exception is thrown. If both do, the work's is thrown, and the
/// cleanup's goes to `options::on_unhandled` as superseded.
template <class Work, class Cleanup>
[[nodiscard("await it")]] auto finally(Work&& work, Cleanup&& cleanup) {
  using namespace detail;
  return always_started(work_then_cleanup<bound_t<Work>, bound_t<Cleanup>>(
      bind_awaited(std::forward<Work>(work)), bind_awaited(std::forward<Cleanup>(cleanup))));
}

}  // namespace weft
