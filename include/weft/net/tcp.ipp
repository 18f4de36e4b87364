#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <climits>
#include <weft/net/tcp.hpp>

namespace weft {

namespace detail {

WEFT_INLINE int turn_delay_off(system_calls& calls, int fd) noexcept {
  const int on = 1;
  return calls.set_option(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

WEFT_INLINE descriptor_handle adopt_tcp_socket(int fd, bool listening) {
  const address where(prepare_foreign_socket(fd, SOCK_STREAM, listening, false));
  turn_delay_off(kernel_calls(), fd);
  return descriptor_handle::make<ip_socket_state>(kernel_calls(), fd, where);
}

/// Starts to connect a new socket. Gives 0 or an error number, which may be `EINPROGRESS`.
WEFT_INLINE int tcp_connect_operation::dial(const address& peer) {
  system_calls& calls = current_calls();
  const int fd = calls.socket(peer.is_v6() ? AF_INET6 : AF_INET, SOCK_STREAM);
  if (fd < 0) return -fd;
  socket_ = descriptor_handle::make<ip_socket_state>(calls, fd, peer);
  turn_delay_off(calls, fd);
  return -calls.connect(fd, peer.native());
}

/// Once the poll is over: 0 or an error number.
WEFT_INLINE int tcp_connect_operation::answer(worker& self) noexcept {
  int error = call_->status();
  call_->leave(&self, true);
  call_.reset();
  if (error != 0) return error;
  const int result =
      socket_->calls.get_option(socket_->fd, SOL_SOCKET, SO_ERROR, &error, sizeof error);
  return result != 0 ? -result : error;
}

/// Takes the outcome of one address. True if no other is to be tried.
WEFT_INLINE bool tcp_connect_operation::is_settled(int error) noexcept {
  if (error == 0) return true;
  socket_ = {};
  if (first_error_ == 0 || is_unusable_here(first_error_))
    first_error_ = static_cast<std::int16_t>(error);
  if (interrupted_) {
    status = aborted;
  } else if (next_ == found_.size()) {
    status = first_error_;
  }
  return status != 0;
}

WEFT_INLINE bool tcp_connect_operation::try_addresses(worker& self) noexcept {
  try {
    // A listener on every interface calls itself "[::]", even where there is no ::1 to reach it by.
    if (found_.size() == 1 && found_.front().is_v6() && found_.front().is_unspecified())
      found_.push_back(address().with_port(found_.front().port()));
    while (next_ < found_.size()) {
      int error = dial(found_[next_++]);
      if (error == EINPROGRESS) {
        call_.emplace(*socket_).aim(io_kind::poll, POLLOUT);
        if (!call_->begin(self, *this, false)) return false;
        error = answer(self);
      }
      if (is_settled(error)) break;
    }
  } catch (const std::bad_alloc&) {
    status = ENOMEM;
  }
  return true;
}

WEFT_INLINE bool tcp_connect_operation::retry(worker& self) noexcept {
  if (is_looking_up()) {
    end_lookup();
    if (interrupted_) status = aborted;
    return status != 0 || try_addresses(self);
  }
  return call_->resume(self) && (is_settled(answer(self)) || try_addresses(self));
}

WEFT_INLINE bool tcp_connect_operation::withdraw(worker& self) noexcept {
  interrupted_ = true;
  if (is_looking_up()) return resolving::withdraw(self);
  call_->interrupt(self);
  return false;
}

WEFT_INLINE tcp_stream tcp_connect_operation::value() {
  report_lookup_error();
  return tcp_stream(std::move(socket_));
}

}  // namespace detail

WEFT_INLINE tcp_stream tcp_stream::accepted(detail::system_calls& calls, int fd,
                                            const detail::socket_name& peer) {
  return tcp_stream(
      detail::descriptor_handle::make<detail::ip_socket_state>(calls, fd, address(peer)));
}

WEFT_INLINE tcp_stream tcp_stream::adopt(int fd) {
  return tcp_stream(detail::adopt_tcp_socket(fd, false));
}

WEFT_INLINE tcp_listener tcp_listener::adopt(int fd) {
  return tcp_listener(detail::adopt_tcp_socket(fd, true));
}

WEFT_INLINE void tcp_stream::set_no_delay(bool on) { set_option(IPPROTO_TCP, TCP_NODELAY, on); }

WEFT_INLINE void tcp_stream::set_keep_alive(const keep_alive& timing) {
  const auto whole = [](std::chrono::seconds span) {
    return static_cast<int>(std::clamp<std::chrono::seconds::rep>(span.count(), 0, INT_MAX));
  };
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, whole(timing.idle));
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, whole(timing.interval));
  set_option(IPPROTO_TCP, TCP_KEEPCNT, timing.probes);
  set_keep_alive(true);
}

}  // namespace weft
