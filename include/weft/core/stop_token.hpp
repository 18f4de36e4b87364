#pragma once

#include <cerrno>
#include <cstdint>
#include <stop_token>
#include <string>
#include <utility>
#include <weft/core/nursery.hpp>

namespace weft {

namespace detail {

template <class Bound>
class stoppable final : public nested<Bound> {
  using base = nested<Bound>;

 public:
  stoppable(std::stop_token token, Bound&& work)
      : base(std::move(work)), token_(std::move(token)) {}

  bool start(worker& self) noexcept {
    base::start(self);
    callback_.emplace(token_, cancel_family{*this->children_});
    return false;
  }

  bool withdraw(worker& self) noexcept override {
    interrupted_ = true;
    return base::withdraw(self);
  }

  std::string describe() const override { return "work with a stop token"; }

  std::int16_t outcome() noexcept {
    const std::int16_t ended = base::outcome();
    if (ended == 0 || interrupted_ || this->task->is_cancelled()) return ended;
    return token_.stop_requested() ? std::int16_t{ECANCELED} : ended;
  }

 private:
  struct cancel_family {
    family& members;
    void operator()() const noexcept { members.cancel(current_worker()); }
  };

  std::stop_token token_;
  bool interrupted_ = false;
  // It dies before the family, and its destructor waits for a call on another thread.
  slot<std::stop_callback<cancel_family>> callback_;
};

}  // namespace detail

/// Awaits an operation or work. When any thread requests a stop, it cancels that, waits for it, and
/// fails with `std::errc::operation_canceled`, unless it finished after all. An outer cancel still
/// throws `cancelled`.
template <class... Work>
[[nodiscard("await it")]] auto with_stop_token(std::stop_token token, Work&&... work) {
  return detail::stoppable(std::move(token), detail::bind_awaited(std::forward<Work>(work)...));
}

}  // namespace weft
