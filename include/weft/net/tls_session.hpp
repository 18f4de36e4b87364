#pragma once

// Carries a `tls_engine`'s bytes over a stream of any type.
//
// A record cannot be taken back once it is encrypted. So a write that is cut short counts what it
// had encrypted as written, and the part that the stream has not taken leads the next write.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <weft/core/task.hpp>
#include <weft/io/buffered_reader.hpp>
#include <weft/io/io_operation.hpp>
#include <weft/net/tls_engine.hpp>
#include <weft/sync/mutex.hpp>

namespace weft::detail {

class tls_read final : public buffered_read {
 public:
  tls_read(read_buffer& input, tls_engine& engine, std::span<std::byte> target)
      : buffered_read(input, "TLS read"), engine_(engine), target_(target) {}

  std::size_t value() const {
    rethrow();
    return count_;
  }

 private:
  bool is_answered() override;

  tls_engine& engine_;
  std::span<std::byte> target_;
  std::size_t count_ = 0;
};

class tls_session : immovable {
 public:
  virtual ~tls_session() = default;

  task<> shake_hands();
  tls_read read(std::span<std::byte> target) { return {input_, engine, target}; }
  /// Without `all` it writes one batch. It uses `pieces` up.
  task<std::size_t> write(byte_pieces pieces, bool all);
  task<> shutdown_write();
  /// If the task is dropped or never starts, `fallback` still closes the transport.
  task<> close(close_operation fallback);

  tls_engine engine;

 protected:
  tls_session(const tls_context& context, std::optional<std::string_view> host)
      : engine(context, host) {}

  /// Empties `output`. If it throws, `output` holds what is still to be sent.
  virtual task<> send(byte_queue& output) = 0;
  virtual task<> shut_transport_down() = 0;
  virtual task<> close_transport() = 0;

  read_buffer input_{nullptr, byte_queue(2 * tls_engine::record_size)};

 private:
  task<> send_goodbye();
  void note_tear(tear torn) noexcept;

  bool was_torn_ = false;  // Under the turn. Until then, no write need ask the engine.
  mutex write_turn_;
  byte_queue output_{tls_engine::output_capacity};  // Under the turn.
};

/// `Stream` may be a reference.
template <class Stream>
class tls_session_over final : public tls_session {
 public:
  tls_session_over(Stream&& given, const tls_context& context, std::optional<std::string_view> host)
      : tls_session(context, host), stream(std::forward<Stream>(given)) {
    input_.link = std::make_unique<link_to<std::remove_reference_t<Stream>, false>>(stream);
  }
  ~tls_session_over() override { input_.link.reset(); }

  Stream stream;

 private:
  task<> send(byte_queue& output) override {
    while (output.size() > 0) {
      const std::span<const std::byte> bytes = output.bytes();
      std::size_t sent = bytes.size();
      if constexpr (requires { stream.write_some(bytes); }) {
        sent = co_await stream.write_some(bytes);
      } else {
        try {
          co_await stream.write_all(bytes);
        } catch (...) {
          engine.stop(errc::torn_write);  // Nobody knows where the stream stands.
          output.consume(sent);
          throw;
        }
      }
      output.consume(sent);
    }
  }

  task<> shut_transport_down() override {
    if constexpr (requires { stream.shutdown_write(); }) co_await stream.shutdown_write();
    co_return;
  }

  task<> close_transport() override {
    if constexpr (requires { stream.close(); }) co_await stream.close();
    co_return;
  }
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/net/tls_session.ipp>
#endif
