#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <weft/core/move.hpp>
#include <weft/core/operation.hpp>
#include <weft/detail/base/slot.hpp>

namespace weft {

/// What the abort hook of `park` answers.
enum class abort_result : bool {
  will_wake,  ///< It is too late, or takes time: a waker will still be used.
  withdrawn,  ///< The wait did not happen and never will.
};

namespace detail {

template <class T>
struct parked : operation {
  [[no_unique_address]] slot<T> result;
  std::exception_ptr error;

 protected:
  parked() = default;
  parked(parked&&) = default;
  ~parked() = default;
};

/// The right to end one park. Wakers share it, and the first to take the target has it.
template <class T>
class park_ticket : immovable {
 public:
  explicit park_ticket(parked<T>& target) noexcept : target_(&target) {}
  ~park_ticket() {
    settle([](parked<T>& target) { target.status = status_of(errc::broken); });
  }

  bool is_open() const noexcept { return target_.load(std::memory_order_acquire) != nullptr; }
  parked<T>* take() noexcept { return target_.exchange(nullptr, std::memory_order_acq_rel); }

  template <class Fill>
  bool settle(Fill fill) noexcept {
    parked<T>* target = take();
    if (target == nullptr) return false;
    try {
      fill(*target);
    } catch (...) {
      target->error = std::current_exception();
    }
    wake(current_worker(), *target);
    return true;
  }

 private:
  std::atomic<parked<T>*> target_;
};

}  // namespace detail

/// Ends a `park`. It can be copied, and used from any thread at any time. The first call gives
/// true; a later one, or one after the wait was withdrawn, gives false and takes nothing. If all
/// copies are dropped unused, the wait fails with `errc::broken`.
template <class T = void>
class waker {
 public:
  waker() = default;
  /// For the library.
  explicit waker(std::shared_ptr<detail::park_ticket<T>> ticket) noexcept
      : ticket_(std::move(ticket)) {}

  /// Makes the result from `value`, which is nothing for `void`, and queues the task.
  template <class... Value>
  bool wake(Value&&... value) const noexcept {
    return settle([&](auto& target) { target.result.emplace(std::forward<Value>(value)...); });
  }

  /// Makes the await throw.
  bool fail(std::exception_ptr error) const noexcept {
    return settle([&](auto& target) { target.error = std::move(error); });
  }

  /// The same, with a `std::system_error`.
  bool fail(std::error_code error) const noexcept {
    return settle([&](auto& /*target*/) { throw std::system_error(error, "park"); });
  }

  /// After the abort hook has answered `will_wake`: says that the wait did not happen.
  bool confirm_abort() const noexcept {
    return settle([](auto& target) { target.status = detail::wait::aborted; });
  }

  /// Whether the task still waits.
  bool waiting() const noexcept { return ticket_ && ticket_->is_open(); }

 private:
  template <class Fill>
  bool settle(Fill fill) const noexcept {
    return ticket_ && ticket_->settle(fill);
  }

  std::shared_ptr<detail::park_ticket<T>> ticket_;
};

namespace detail {

template <class T, class Register, class Abort>
class park_operation final : public parked<T> {
 public:
  park_operation(Register enrol, Abort hook) : enrol_(std::move(enrol)), hook_(std::move(hook)) {}

  bool start(worker& /*self*/) {
    const auto ticket = std::make_shared<park_ticket<T>>(*this);
    ticket_ = ticket;
    try {
      enrol_(waker<T>(ticket));
    } catch (...) {
      if (ticket->take() != nullptr) throw;
      late_error_ = std::current_exception();  // A wake is on its way, and must arrive first.
    }
    return false;
  }

  bool withdraw(worker& /*self*/) noexcept override {
    const auto ticket = ticket_.lock();
    return ticket && ticket->is_open() && hook_() == abort_result::withdrawn &&
           ticket->take() != nullptr;
  }

  std::string describe() const override { return "park"; }

  T value() {
    if (late_error_) std::rethrow_exception(late_error_);
    if (this->error) std::rethrow_exception(this->error);
    return this->result.take();
  }

 private:
  Register enrol_;
  Abort hook_;
  std::weak_ptr<park_ticket<T>> ticket_;
  std::exception_ptr late_error_;
};

}  // namespace detail

/// Waits for something that the library does not know, such as a callback. `enrol(waker<T>)` hands
/// the waker to whoever will end the wait.
///
/// On a cancel or a timeout, `abort()` is called at most once, on a worker and with no lock held.
/// It must not throw, and may race with a wake, which then wins.
template <class T = void, class Register, class Abort>
[[nodiscard("await it")]] auto park(Register&& enrol, Abort&& abort) {
  using namespace detail;
  refuse_unsafe_temporaries<Register, Abort>();
  return park_operation<T, unwrapped_t<Register>, unwrapped_t<Abort>>(
      unwrap(std::forward<Register>(enrol)), unwrap(std::forward<Abort>(abort)));
}

/// The same for a wait that can always be withdrawn: a late `wake` just gives false.
template <class T = void, class Register>
[[nodiscard("await it")]] auto park(Register&& enrol) {
  return weft::park<T>(std::forward<Register>(enrol), [] { return abort_result::withdrawn; });
}

}  // namespace weft
