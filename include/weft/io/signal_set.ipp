#pragma once

#include <pthread.h>
#include <sys/eventfd.h>

#include <bit>
#include <cstdint>
#include <string>
#include <weft/detail/base/check.hpp>
#include <weft/io/signal_set.hpp>

namespace weft {

namespace detail {

inline constexpr int last_signal = 64;

constexpr std::uint64_t signal_bit(int number) noexcept { return std::uint64_t{1} << (number - 1); }

/// Holds the lock of all signal sets. Handlers take it too, so a holder keeps signals off its own
/// thread, and calls only what a handler may.
class signal_lock : immovable {
 public:
  signal_lock() noexcept {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
    lock().lock_unbiased(nullptr);
  }
  ~signal_lock() {
    lock().unlock();
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  WEFT_PROCESS_WIDE static adaptive_lock& lock() noexcept {
    static constinit adaptive_lock only;
    return only;
  }

  sigset_t before_;
};

/// Its descriptor is an eventfd that is readable while a signal is pending.
class signal_state final : public descriptor_state {
 public:
  signal_state(system_calls& its_calls, int number, std::string label) noexcept
      : descriptor_state(its_calls, number, transport::polled, std::move(label)) {}

  /// Takes the pending signals in rotation, so that a flood of one hides no other.
  int perform(const io_request& /*request*/) noexcept override {
    const signal_lock held;
    if (pending_ == 0) return -EAGAIN;
    taken_ = (taken_ + std::countr_zero(std::rotr(pending_, taken_))) % last_signal + 1;
    pending_ &= ~signal_bit(taken_);
    if (eventfd_t rings = 0; pending_ == 0) ::eventfd_read(fd, &rings);
    return taken_;
  }

  /// False if the system refuses the signal.
  bool add(int number) noexcept {
    const signal_lock held;
    if (!is_wanted(number)) {
      struct sigaction action{};
      action.sa_handler = deliver;
      action.sa_flags = SA_RESTART;
      if (::sigaction(number, &action, &registry().earlier[number]) < 0) return false;
    }
    if (wanted_ == 0) next_ = std::exchange(registry().first, this);
    wanted_ |= signal_bit(number);
    return true;
  }

  void remove_all() noexcept {
    const signal_lock held;
    if (wanted_ == 0) return;
    signal_state** link = &registry().first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
    for (int number = 1; number <= last_signal; ++number) {
      if (wants(number) && !is_wanted(number))
        ::sigaction(number, &registry().earlier[number], nullptr);
    }
  }

 private:
  struct all_sets {
    signal_state* first;
    struct sigaction earlier[last_signal + 1];
  };

  WEFT_PROCESS_WIDE static all_sets& registry() noexcept {
    static constinit all_sets only{};
    return only;
  }

  bool wants(int number) const noexcept { return (wanted_ & signal_bit(number)) != 0; }

  static bool is_wanted(int number) noexcept {
    for (const signal_state* set = registry().first; set != nullptr; set = set->next_)
      if (set->wants(number)) return true;
    return false;
  }

  static void deliver(int number) noexcept {
    const int interrupted_error = errno;
    {
      const signal_lock held;
      const pid_t process = ::getpid();
      for (signal_state* set = registry().first; set != nullptr; set = set->next_) {
        if (!set->wants(number) || set->owner_ != process) continue;
        set->pending_ |= signal_bit(number);
        ::eventfd_write(set->fd, 1);
      }
    }
    errno = interrupted_error;
  }

  const pid_t owner_ = ::getpid();  // A forked child shares the eventfd, and must not ring it.

  // Under the `signal_lock`.
  signal_state* next_ = nullptr;
  std::uint64_t wanted_ = 0;
  std::uint64_t pending_ = 0;
  int taken_ = 0;
};

/// A handler that returns from a fault meets the same fault again.
constexpr bool can_wait_for_signal(int number) noexcept {
  return number >= 1 && number <= last_signal && number != SIGSEGV && number != SIGBUS &&
         number != SIGFPE && number != SIGILL;
}

}  // namespace detail

WEFT_INLINE signal_set::signal_set(std::span<const int> signals) {
  using namespace detail;
  current_calls().require_kernel("signal_set");
  if (signals.empty()) misuse("a signal_set needs at least one signal");
  std::string label;
  for (const int number : signals)
    label += (label.empty() ? "signal " : " or ") + std::to_string(number);
  const int bell = checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "signal_set");
  handle_ = descriptor_handle::make<signal_state>(kernel_calls(), bell, std::move(label));
  auto& state = static_cast<signal_state&>(*handle_);
  for (const int number : signals) {
    if (can_wait_for_signal(number) && state.add(number)) continue;
    state.remove_all();
    detail::throw_errno(EINVAL, "signal_set cannot catch signal " + std::to_string(number));
  }
}

WEFT_INLINE signal_set::~signal_set() {
  if (auto* state = static_cast<detail::signal_state*>(handle_.get())) state->remove_all();
}

}  // namespace weft
