#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <weft/core/nursery.hpp>
#include <weft/detail/base/format.hpp>

namespace weft {

namespace detail {

template <class Bound>
class pinned final : public nested<Bound> {
 public:
  pinned(std::size_t index, Bound&& work) : nested<Bound>(std::move(work)), index_(index) {}

  bool start(worker& self) {
    worker& target = self.home.pin_to(index_, this->task->group);
    this->open(self);
    this->adopt(self, this->child_);
    this->child_.mobile = false;
    if (&target == &self) {
      this->run_next(self, this->child_);
    } else {
      this->send_to(self, this->child_, target);
    }
    return false;
  }

  std::string describe() const override { return format("work on worker {}", {index_}); }

 private:
  std::size_t index_;
};

}  // namespace detail

/// Runs work, and its structured children, pinned to one worker, and gives its result. The caller
/// is not pinned by it. Throws `std::invalid_argument` if there is no such worker, or the task's
/// group may not run there. Cancelling it cancels the work and waits.
template <class... Work>
[[nodiscard("await it")]] auto run_on(std::size_t worker, Work&&... work) {
  return detail::pinned(worker, detail::bind_awaited(std::forward<Work>(work)...));
}

}  // namespace weft
