#pragma once

#include <poll.h>
#include <sys/epoll.h>

#include <array>
#include <vector>
#include <weft/detail/reactor/backends.hpp>
#include <weft/detail/reactor/doorbell.hpp>

namespace weft::detail {

/// Registrations are one-shot, so a socket whose task moves to another worker reports here at most
/// once more. One that was retracted outlives `close` if the file is open elsewhere, so events
/// carry a serial number, and only the latest for a descriptor counts.
class epoll_reactor final : public reactor {
 public:
  WEFT_COLD epoll_reactor() : reactor(false) {
    checked(control(EPOLL_CTL_ADD, bell_.fd(), EPOLLIN | EPOLLET), "epoll_ctl");
  }

  void poll(nanoseconds /*time*/, request_list& finished) noexcept override {
    while (io_request* request = queued_.front()) {
      mark_sent();
      if (const int result = watch(*request); result != 0) finish(*request, result, finished);
    }
    // Reaping comes first, so that a request gets its one try before its cancel.
    if (watching_ > 0 || std::exchange(waited_, false)) reap(finished);
    while (io_request* request = to_cancel_.front()) {
      forget(*request);
      if (watchers_of(request->fd).empty()) control(EPOLL_CTL_DEL, request->fd, 0);
      finish(*request, -ECANCELED, finished);
    }
    unsent_ = false;
  }

  nanoseconds prepare_to_wait(nanoseconds /*time*/) noexcept override {
    waited_ = true;
    return never;
  }

  /// Waiting on the epoll descriptor itself takes no events, and has a timeout finer than 1 ms.
  void wait(nanoseconds span) noexcept override { has_events(span); }

  void interrupt() noexcept override { bell_.ring(); }

  bool has_work() const noexcept override {
    return unsent_ || (outstanding() > 0 && has_events(0));
  }

 private:
  struct entry {
    std::vector<io_request*> watchers;
    std::uint32_t serial = 0;
  };

  bool has_events(nanoseconds span) const noexcept {
    pollfd self{epoll_.get(), POLLIN, 0};
    const timespec timeout = to_timespec(span);
    return ::ppoll(&self, 1, span == never ? nullptr : &timeout, nullptr) > 0;
  }

  int control(int action, int fd, std::uint32_t events, std::uint32_t serial = 0) noexcept {
    epoll_event event{};
    event.events = events;
    event.data.u64 = std::uint64_t{serial} << 32 | static_cast<std::uint32_t>(fd);
    return ::epoll_ctl(epoll_.get(), action, fd, &event);
  }

  entry& entry_of(int fd) noexcept { return entries_[static_cast<std::size_t>(fd)]; }
  std::vector<io_request*>& watchers_of(int fd) noexcept { return entry_of(fd).watchers; }

  /// Arms `fd` for all its watchers. Gives 0 or an error number.
  int arm(int fd) noexcept {
    std::uint32_t events = EPOLLONESHOT;
    for (const io_request* request : watchers_of(fd))
      events |= static_cast<std::uint32_t>(request->flags);
    const std::uint32_t serial = ++entry_of(fd).serial;
    if (control(EPOLL_CTL_MOD, fd, events, serial) == 0) return 0;
    return errno == ENOENT && control(EPOLL_CTL_ADD, fd, events, serial) == 0 ? 0 : errno;
  }

  /// Gives 0, or the result with which the request ends at once.
  int watch(io_request& request) noexcept {
    if (request.fd < 0) return -EBADF;
    try {
      entries_.resize(std::max(entries_.size(), static_cast<std::size_t>(request.fd) + 1));
      watchers_of(request.fd).push_back(&request);
    } catch (const std::bad_alloc&) {
      return -ENOMEM;
    }
    ++watching_;
    const int error = arm(request.fd);
    if (error == 0) return 0;
    forget(request);
    return error == EPERM ? request.flags : -error;  // A regular file is always ready.
  }

  bool forget(io_request& request) noexcept override {
    std::erase(watchers_of(request.fd), &request);
    --watching_;
    return true;
  }

  void reap(request_list& finished) noexcept {
    std::array<epoll_event, 256> events;
    for (int count = events.size(); count == events.size();) {
      count = ::epoll_wait(epoll_.get(), events.data(), events.size(), 0);
      for (int index = 0; index < count; ++index) {
        const epoll_event event = events[static_cast<std::size_t>(index)];
        const auto fd = static_cast<int>(event.data.u64 & UINT32_MAX);
        if (fd != bell_.fd() && event.data.u64 >> 32 == entry_of(fd).serial)
          report(fd, static_cast<int>(event.events), finished);
      }
    }
  }

  void report(int fd, int events, request_list& finished) noexcept {
    watching_ -= std::erase_if(watchers_of(fd), [&](io_request* request) {
      const int wanted = events & (request->flags | POLLERR | POLLHUP);
      if (wanted != 0) finish(*request, wanted, finished);
      return wanted != 0;
    });
    if (!watchers_of(fd).empty() && arm(fd) != 0) report(fd, POLLERR, finished);
  }

  unique_fd epoll_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
  doorbell bell_;
  std::vector<entry> entries_;  // By descriptor.
  std::size_t watching_ = 0;
  bool waited_ = false;  // The bell may have rung, and its event must be taken.
};

WEFT_COLD WEFT_INLINE std::unique_ptr<reactor> make_epoll_reactor() {
  return std::make_unique<epoll_reactor>();
}

}  // namespace weft::detail
