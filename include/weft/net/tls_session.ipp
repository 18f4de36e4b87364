#pragma once

#include <exception>
#include <weft/core/attempt.hpp>
#include <weft/core/shield.hpp>
#include <weft/net/tls_session.hpp>

namespace weft::detail {

WEFT_INLINE bool tls_read::is_answered() {
  if (const std::optional<std::size_t> count = engine_.decrypt(buffer_.bytes, target_)) {
    count_ = *count;
    return true;
  }
  if (ended_) status = status_of(errc::unexpected_end);
  return ended_;
}

/// Waits until the buffer is not empty.
class tls_handshake_read final : public buffered_read {
 public:
  explicit tls_handshake_read(read_buffer& input) : buffered_read(input, "TLS handshake") {}

  void value() const { rethrow(); }

 private:
  bool is_answered() noexcept override {
    if (ended_) status = status_of(errc::unexpected_end);
    return ended_ || buffer_.bytes.size() > 0;
  }
};

WEFT_INLINE task<> tls_session::shake_hands() {
  std::exception_ptr failure;
  try {
    for (;;) {
      const bool complete = engine.shake_hands(input_.bytes);
      engine.take_output(output_);
      co_await send(output_);
      if (complete) co_return;
      co_await tls_handshake_read(input_);
    }
  } catch (const std::system_error&) {
    failure = std::current_exception();
  }
  if (output_.size() == 0) {
    engine.take_output(output_);  // An alert tells the peer why.
    [[maybe_unused]] const auto sent = co_await attempt(send(output_));
  }
  std::rethrow_exception(failure);
}

WEFT_INLINE void tls_session::note_tear(tear torn) noexcept {
  was_torn_ = true;
  engine.note_tear(torn);
}

WEFT_INLINE task<std::size_t> tls_session::write(byte_pieces pieces, bool all) {
  const mutex::guard turn = co_await write_turn_.lock();
  if (was_torn_) engine.require_whole();
  if (output_.size() > 0) co_await send(output_);
  const tear::origin origin = pieces.empty() ? 0 : tear::origin_of(pieces.front().data());
  std::size_t taken = 0;
  try {
    do {
      taken += engine.encrypt(pieces, output_);
      co_await send(output_);
    } while (all && !pieces.empty());
  } catch (const cancelled&) {
    if (!all && taken > 0) co_return taken;
    note_tear({origin, taken});
    throw;
  } catch (const std::system_error& error) {
    // Where either end has gone, later writes had better say that.
    const bool gone = error.code() == std::errc::broken_pipe ||
                      error.code() == std::errc::connection_reset || error.code() == errc::closed;
    if (!gone) note_tear({origin, taken});
    throw;
  }
  co_return taken;
}

WEFT_INLINE task<> tls_session::send_goodbye() {
  co_await send(output_);
  engine.say_goodbye(output_);
  co_await send(output_);
}

WEFT_INLINE task<> tls_session::shutdown_write() {
  const mutex::guard turn = co_await write_turn_.lock();
  co_await send_goodbye();
  try {
    co_await shut_transport_down();
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::not_connected) throw;  // The peer was quick to leave.
  }
}

WEFT_INLINE task<> tls_session::close([[maybe_unused]] close_operation fallback) {
  std::exception_ptr failure;
  // After an unfinished write there is no `close_notify`, so the peer sees the truncation.
  if (const auto turn = write_turn_.try_lock(); turn && !engine.is_broken()) {
    const bool owes_data = output_.size() > 0;
    try {
      co_await send_goodbye();
    } catch (const std::system_error&) {
      if (owes_data) failure = std::current_exception();  // A peer need not wait for a goodbye.
    } catch (...) {
      failure = std::current_exception();
    }
  }
  engine.stop(errc::closed);
  co_await shield(close_transport());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weft::detail
