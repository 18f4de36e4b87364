#pragma once

#include <algorithm>
#include <climits>
#include <weft/io/write_operation.hpp>

namespace weft::detail {

WEFT_INLINE bool output_operation::begin(worker& self, std::span<iovec> pieces) noexcept {
  pieces_ = pieces;
  if (!pieces.empty()) origin_ = tear::origin_of(pieces.front().iov_base);
  descriptor_state& target = call_.target();
  {
    const guard held = target.hold(&self);
    queued_ = std::exchange(target.writing, true);
    if (queued_) {
      call_.refer(held);
      target.writers.add(*this);
      return false;
    }
    admit(held);
  }
  return use_turn(self);
}

WEFT_INLINE void output_operation::admit(const guard& held) noexcept {
  if (!call_.enter(held)) {
    status = call_.status();
  } else if (call_.target().torn && goal_ != goal::shut_down) {
    status = status_of(errc::torn_write);
  }
}

WEFT_INLINE bool output_operation::use_turn(worker& self) noexcept {
  if (status != 0) return end_turn(self);
  if (goal_ != goal::shut_down) return write_on(self, advance(0));
  descriptor_state& target = call_.target();
  if (target.kind == transport::socket) {
    status = static_cast<std::int16_t>(-target.calls.shutdown(target.fd, SHUT_WR));
  } else {
    target.shut(&self);  // Nothing else tells a pipe's reader that there is no more.
  }
  return end_turn(self);
}

/// Drops `count` bytes and any empty pieces after them. True if that ends inside a piece.
WEFT_INLINE bool output_operation::advance(std::size_t count) noexcept {
  written_ += count;
  for (; !pieces_.empty() && pieces_.front().iov_len <= count; pieces_ = pieces_.subspan(1))
    count -= pieces_.front().iov_len;
  if (count == 0) return false;
  iovec& piece = pieces_.front();
  piece = {static_cast<std::byte*>(piece.iov_base) + count, piece.iov_len - count};
  return true;
}

WEFT_INLINE bool output_operation::is_done() const noexcept {
  return status != 0 || pieces_.empty() || (goal_ == goal::some && written_ > 0);
}

WEFT_INLINE bool output_operation::write_on(worker& self, bool expect_wait) noexcept {
  while (!is_done()) {
    const bool socket = call_.target().kind == transport::socket;
    if (socket && pieces_.size() > 1) {
      message_ = {};
      message_.msg_iov = pieces_.data();
      message_.msg_iovlen = std::min<std::size_t>(pieces_.size(), IOV_MAX);
      call_.aim(io_kind::send_message, 0, &message_);
    } else {
      const iovec& piece = pieces_.front();
      call_.aim(socket ? io_kind::send : io_kind::write, 0, piece.iov_base, piece.iov_len);
    }
    if (!call_.begin(self, *this, expect_wait)) return false;
    status = call_.status();
    expect_wait = status == 0 && advance(call_.count());
  }
  return end_turn(self);
}

WEFT_INLINE bool output_operation::retry(worker& self) noexcept {
  if (std::exchange(queued_, false)) {
    admit(call_.target().hold(&self));
    return use_turn(self);
  }
  if (!call_.resume(self)) return false;
  status = call_.status();
  return write_on(self, status == 0 && advance(call_.count()));
}

WEFT_INLINE bool output_operation::withdraw(worker& self) noexcept {
  if (queued_) {
    const guard held = call_.target().hold(&self);
    if (call_.target().writers.withdraw(*this)) return true;
  }
  call_.interrupt(self);
  return false;
}

WEFT_INLINE bool output_operation::end_turn(worker& self) noexcept {
  descriptor_state& target = call_.target();
  // Where the peer has gone, later writes had better say that.
  const bool torn = status != 0 && written_ > 0 && status != EPIPE && status != ECONNRESET;
  bool last = false;
  {
    guard held = target.hold(&self);
    if (torn) target.torn = {origin_, written_};
    wait* successor = target.writers.take();
    target.writing = successor != nullptr;
    if (successor != nullptr) held.wake(*successor);
    last = call_.leave(held, status == 0);
  }
  if (last) target.give_back(&self);
  return true;
}

WEFT_COLD WEFT_INLINE std::string output_operation::describe() const {
  return (goal_ == goal::shut_down ? "end writing to " : "write to ") + call_.target().name();
}

}  // namespace weft::detail
