#pragma once

// OpenSSL's part of one connection. It turns bytes into bytes, and never waits.
//
// One reader and one writer may call it from different threads. Only the reader lends it input, and
// only the writer takes its output, so neither ever waits for the other's direction. What a read
// makes it say, such as the answer to a key update, goes out with the next write.

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <weft/io/byte_queue.hpp>
#include <weft/io/tear.hpp>
#include <weft/net/tls_context.hpp>

namespace weft::detail {

using byte_pieces = std::span<std::span<const std::byte>>;

/// Its errors are `std::system_error`s, and the first is final.
class tls_engine : immovable {
 public:
  static constexpr std::size_t record_size = 16384;
  /// How much is encrypted for one write to the transport. Loopback's segments are this large.
  static constexpr std::size_t batch_size = 4 * record_size;
  /// For queues of output: the least with which a `byte_queue` keeps the memory of a batch.
  static constexpr std::size_t output_capacity = 8192;

  /// A client has a `host` to verify.
  tls_engine(const tls_context& context, std::optional<std::string_view> host);

  /// Uses `input` up, or gives true once the handshake is complete.
  bool shake_hands(byte_queue& input);

  /// Gives a count, 0 after the peer's `close_notify`, or nothing if it has used `input` up.
  std::optional<std::size_t> decrypt(byte_queue& input, std::span<std::byte> plain);

  /// Takes up to a batch off `pieces`, and gives the count. This and the next two put all that is
  /// to be sent into `output`, which must be empty.
  std::size_t encrypt(byte_pieces& pieces, byte_queue& output);
  /// Ends the writing with `close_notify`, unless that has been done.
  void say_goodbye(byte_queue& output);
  void take_output(byte_queue& output) noexcept;

  /// Makes every later call fail with `error`.
  void stop(std::error_code error) noexcept;
  /// Whether it has failed, or a write is torn.
  bool is_broken() noexcept;

  /// It keeps the record of a torn write, since any thread may `mend` that.
  void note_tear(tear torn) noexcept;
  std::size_t mend(std::optional<tear::origin> only) noexcept;
  /// Throws `errc::torn_write` if there is a tear.
  void require_whole();

  /// Such as "TLS read from example.org".
  std::string describe(const char* action, const char* preposition) const;

  SSL* native() const noexcept { return ssl_.get(); }

 private:
  using hold = std::lock_guard<std::mutex>;

  static const BIO_METHOD* queue_method();
  void expect_host(std::string_view host);
  void prepare(byte_queue* input) noexcept;
  void note_failure(int result) noexcept;
  void report(const char* action, const char* preposition) const;

  std::shared_ptr<tls_settings> settings_;
  std::string host_;

  std::mutex mutex_;  // No adaptive lock, since it is held for the microseconds of a batch.
  byte_queue* input_ = nullptr;
  byte_queue output_{output_capacity};
  std::error_code error_;
  tear torn_;
  std::unique_ptr<SSL, openssl_deleter<::SSL_free>> ssl_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/net/tls_engine.ipp>
#endif
