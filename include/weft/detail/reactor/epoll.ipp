#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include <array>
#include <span>
#include <vector>
#include <weft/detail/reactor/backends.hpp>
#include <weft/detail/reactor/doorbell.hpp>

namespace weft::detail {

/// A socket with an `edge_record` stays registered, so its reads wait without a system call. Every
/// other poll arms its descriptor, which makes the kernel look at the present state; without a
/// record that is one-shot.
///
/// Nobody tells a reactor that a socket has moved, or was released or closed. It drops a
/// registration that reports to no one. One outlives `close` if the file is open elsewhere, so
/// events carry a serial number, and only the latest for a descriptor counts.
class epoll_reactor final : public reactor {
 public:
  WEFT_COLD epoll_reactor() : reactor(false) {
    checked(watch_bell(epoll_.get()), "epoll_ctl");
    stamp_ = draw_stamp();
  }

  void poll(nanoseconds /*time*/, request_list& finished) noexcept override {
    const bool up_to_date = taken_ > 0 && taken_ < batch && !unsent_;
    report_taken(finished);
    while (io_request* request = queued_.front()) {
      mark_sent();
      if (const int result = watch(*request); result != 0) finish(*request, result, finished);
    }
    // Reaping comes first, so that a request gets its one try before its cancel.
    if ((watching_ > 0 && !up_to_date) || std::exchange(left_events_, false)) reap(finished);
    while (io_request* request = to_cancel_.front()) {
      forget(*request);
      const entry& its = entry_of(request->fd);
      if (its.watchers.empty() && its.identity == 0) unregister(request->fd);
      finish(*request, -ECANCELED, finished);
    }
    if (strays_ > stray_limit + entries_.size()) renew(finished);
    unsent_ = false;
  }

  nanoseconds prepare_to_wait(nanoseconds /*time*/) noexcept override { return never; }

  /// It takes the events too, for the next `poll`. No rescuer polls for a worker that waits.
  void wait(nanoseconds span) noexcept override {
    if (span == never) {
      take(-1);
    } else if (!take_within(span)) {
      left_events_ = has_events(span);
    }
  }

  void interrupt() noexcept override { bell_.ring(); }

  bool has_work() const noexcept override {
    return unsent_ || taken_ > 0 || (outstanding() > 0 && has_events(0));
  }

 private:
  static constexpr int batch = 256;
  // One report may come while its task is merely busy. Each may wake this worker in vain.
  static constexpr std::uint8_t unheard_limit = 2;
  // Futile events that cost about as much as `renew` does with nothing to register.
  static constexpr std::size_t stray_limit = 64;
  // After any of these a read can be short and yet leave something, such as the end, to be read.
  static constexpr int irregular_events = POLLPRI | POLLRDHUP | POLLHUP | POLLERR;

  struct entry {
    std::vector<io_request*> watchers;
    std::uint64_t identity = 0;     // Of the socket that is registered for edges, if any.
    std::uint64_t readable_at = 0;  // The stamp of its last edge.
    std::uint32_t serial = 0;
    int wanted = 0;  // By the watchers, and perhaps by some that have left since the last report.
    std::uint8_t unheard = 0;  // Reports to no one since the last request.
    bool irregular = false;    // Edges will not do for the next read.
  };

  bool has_events(nanoseconds span) const noexcept {
    pollfd self{epoll_.get(), POLLIN, 0};
    const timespec timeout = to_timespec(span);
    return ::ppoll(&self, 1, &timeout, nullptr) > 0;
  }

  void take(int milliseconds) noexcept {
    taken_ = std::max(::epoll_wait(epoll_.get(), events_.data(), batch, milliseconds), 0);
  }

  /// False if the system has no wait that is finer than 1 ms, which came with Linux 5.11.
  bool take_within([[maybe_unused]] nanoseconds span) noexcept {
#if defined(SYS_epoll_pwait2) && defined(__LP64__)
    if (!waits_finely_) return false;
    const timespec timeout = to_timespec(span);
    const long count =
        ::syscall(SYS_epoll_pwait2, epoll_.get(), events_.data(), batch, &timeout, nullptr, 0L);
    taken_ = static_cast<int>(std::max(count, 0L));
    if (count >= 0 || errno == EINTR) return true;
#endif
    return waits_finely_ = false;
  }

  static int control(int epoll, int action, int fd, std::uint32_t events,
                     std::uint32_t serial) noexcept {
    epoll_event event{};
    event.events = events;
    event.data.u64 = std::uint64_t{serial} << 32 | static_cast<std::uint32_t>(fd);
    return ::epoll_ctl(epoll, action, fd, &event);
  }

  int watch_bell(int epoll) noexcept {
    return control(epoll, EPOLL_CTL_ADD, bell_.fd(), EPOLLIN | EPOLLET, 0);
  }

  entry& entry_of(int fd) noexcept { return entries_[static_cast<std::size_t>(fd)]; }

  /// Arms `fd` for all its watchers. Gives 0 or an error number.
  int arm(int fd, bool probably_new = false) noexcept {
    entry& its = entry_of(fd);
    const std::uint32_t events =
        static_cast<std::uint32_t>(its.wanted) |
        (its.identity != 0 ? EPOLLET | EPOLLIN | EPOLLPRI | EPOLLRDHUP : EPOLLONESHOT);
    ++its.serial;
    its.readable_at = 0;  // What holds now will be reported afresh.
    its.irregular = false;
    const auto attempt = [&](bool add) {
      const int action = add ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
      return control(epoll_.get(), action, fd, events, its.serial) == 0 ? 0 : errno;
    };
    int error = attempt(probably_new);
    if (error == EEXIST || error == ENOENT) error = attempt(!probably_new);
    if (error != 0) its.identity = 0;
    return error;
  }

  /// The number may be closed or another's by now, and then the kernel finds nothing to remove.
  /// The call is raw because ThreadSanitizer would take that for a race.
  void unregister(int fd) noexcept {
    ::syscall(SYS_epoll_ctl, epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
    entry_of(fd).identity = 0;
    ++entry_of(fd).serial;
  }

  /// Gives 0, or the result with which the request ends at once.
  int watch(io_request& request) noexcept {
    if (request.fd < 0) return -EBADF;
    try {
      entries_.resize(std::max(entries_.size(), static_cast<std::size_t>(request.fd) + 1));
      entry_of(request.fd).watchers.push_back(&request);
    } catch (const std::bad_alloc&) {
      return -ENOMEM;
    }
    entry& its = entry_of(request.fd);
    request.place = static_cast<std::uint32_t>(its.watchers.size() - 1);
    its.wanted |= request.flags;
    ++watching_;
    const int result = engage(request);
    if (result != 0) forget(request);
    return result;
  }

  /// The same, for a request that is among the watchers.
  int engage(const io_request& request) noexcept {
    entry& its = entry_of(request.fd);
    const std::uint64_t identity = request.edges != nullptr ? request.edges->identity : 0;
    const bool known = std::exchange(its.identity, identity) == identity;
    its.unheard = 0;
    if (known && identity != 0 && request.flags == POLLIN && !its.irregular)
      return its.readable_at > request.edges->empty_at ? POLLIN : 0;
    const int error = arm(request.fd, !known);
    return error == EPERM ? request.flags : -error;  // A regular file is always ready.
  }

  bool forget(io_request& request) noexcept override {
    entry& its = entry_of(request.fd);
    its.watchers.back()->place = request.place;
    its.watchers[request.place] = its.watchers.back();
    its.watchers.pop_back();
    if (its.watchers.empty()) its.wanted = 0;
    --watching_;
    return true;
  }

  void reap(request_list& finished) noexcept {
    for (bool more = true; more;) {
      take(0);
      more = taken_ == batch;
      report_taken(finished);
    }
  }

  void report_taken(request_list& finished) noexcept {
    if (taken_ == 0) return;
    stamp_.store(draw_stamp(), std::memory_order_release);  // Pairs with `stamp`.
    for (const epoll_event event : std::span(events_.data(), static_cast<std::size_t>(taken_))) {
      const auto fd = static_cast<int>(event.data.u64 & UINT32_MAX);
      if (fd == bell_.fd()) continue;
      if (event.data.u64 >> 32 == entry_of(fd).serial) {
        report(fd, static_cast<int>(event.events), finished);
      } else {
        ++strays_;
      }
    }
    taken_ = 0;
  }

  void report(int fd, int events, request_list& finished) noexcept {
    entry& its = entry_of(fd);
    if (events != POLLOUT) its.readable_at = stamp_;
    if ((events & irregular_events) != 0) its.irregular = true;
    if (its.identity != 0 && its.watchers.empty() && ++its.unheard >= unheard_limit) unregister(fd);
    std::uint32_t kept = 0;
    its.wanted = 0;
    for (io_request* request : its.watchers) {
      if (const int holding = events & (request->flags | POLLERR | POLLHUP)) {
        finish(*request, holding, finished);
        --watching_;
      } else {
        its.wanted |= request->flags;
        its.watchers[request->place = kept++] = request;
      }
    }
    its.watchers.resize(kept);
    if (its.identity == 0) arm_again(fd, finished);
  }

  void arm_again(int fd, request_list& finished) noexcept {
    if (!entry_of(fd).watchers.empty() && arm(fd) != 0) report(fd, POLLERR, finished);
  }

  /// The registration of a closed number whose file lives on can go only with the whole set.
  WEFT_COLD void renew(request_list& finished) noexcept {
    strays_ = 0;
    const unique_fd fresh(::epoll_create1(EPOLL_CLOEXEC));
    // The number stays, since other threads use it in `has_work`. Raw, as in `unregister`.
    if (!fresh || watch_bell(fresh.get()) < 0 ||
        ::syscall(SYS_dup3, fresh.get(), epoll_.get(), O_CLOEXEC) < 0)
      return;
    for (int fd = 0; std::cmp_less(fd, entries_.size()); ++fd) {
      if (entry_of(fd).watchers.empty()) entry_of(fd).identity = 0;
      arm_again(fd, finished);
    }
  }

  unique_fd epoll_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  doorbell bell_;
  std::vector<entry> entries_;  // By descriptor.
  std::size_t watching_ = 0;
  std::size_t strays_ = 0;
  bool waits_finely_ = true;
  bool left_events_ = false;  // `wait` saw some, perhaps the bell's, and could not take them.
  published<int> taken_;      // How many of `events_` are yet to be reported.
  std::array<epoll_event, batch> events_;
};

WEFT_COLD WEFT_INLINE std::unique_ptr<reactor> make_epoll_reactor() {
  return std::make_unique<epoll_reactor>();
}

}  // namespace weft::detail
