#pragma once

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>
#include <weft/core/error.hpp>
#include <weft/net/tls_engine.hpp>

namespace weft::detail {

/// Lets OpenSSL read `input_` and write `output_`, without a memory BIO's extra copy.
WEFT_INLINE const BIO_METHOD* tls_engine::queue_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = ::BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weft");
    if (made == nullptr) throw std::bad_alloc();
    ::BIO_meth_set_read_ex(made, [](BIO* bio, char* data, std::size_t size, std::size_t* count) {
      byte_queue* input = static_cast<tls_engine*>(::BIO_get_data(bio))->input_;
      BIO_clear_retry_flags(bio);
      *count = input != nullptr ? input->text().copy(data, size) : 0;
      if (*count == 0) {
        BIO_set_retry_read(bio);
        return 0;
      }
      input->consume(*count);
      return 1;
    });
    ::BIO_meth_set_write(made, [](BIO* bio, const char* data, int size) {
      byte_queue& output = static_cast<tls_engine*>(::BIO_get_data(bio))->output_;
      BIO_clear_retry_flags(bio);
      const auto bytes = std::as_bytes(std::span(data, static_cast<std::size_t>(size)));
      try {
        std::ranges::copy(bytes, output.room(bytes.size()).begin());
      } catch (const std::bad_alloc&) {
        ERR_raise(ERR_LIB_SYS, ENOMEM);
        return -1;
      }
      output.commit(bytes.size());
      return size;
    });
    ::BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

WEFT_INLINE tls_engine::tls_engine(const tls_context& context, std::optional<std::string_view> host)
    : settings_(context.settings()) {
  if (settings_->is_server == host.has_value())
    misuse("a TLS accept takes a tls_context::server, and a connect a tls_context::client");
  prepare(nullptr);
  ssl_.reset(::SSL_new(settings_->context.get()));
  BIO* queues = ssl_ ? ::BIO_new(queue_method()) : nullptr;
  check_tls(queues != nullptr, "start TLS");
  ::BIO_set_data(queues, this);
  ::BIO_set_init(queues, 1);
  ::SSL_set_bio(native(), queues, queues);
  if (host) {
    ::SSL_set_connect_state(native());
    expect_host(*host);
  } else {
    ::SSL_set_accept_state(native());
  }
}

WEFT_INLINE void tls_engine::expect_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.remove_suffix(1);
  host_ = host;
  if (host.empty() && ::SSL_get_verify_mode(native()) == SSL_VERIFY_NONE) return;
  // OpenSSL takes an empty name for any host, and one with a leading dot for any subdomain.
  if (host.empty() || host.starts_with('.') || host.find('\0') != std::string_view::npos ||
      std::ranges::count(host, ':') == 1)
    throw std::invalid_argument(
        "weft: TLS needs a host name or an IP address, without a port, "
        "to verify; got \"" +
        host_ + '"');
  if (::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(native()), host_.c_str()) == 1) return;
  ::SSL_set_hostflags(native(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  check_tls(::X509_VERIFY_PARAM_set1_host(::SSL_get0_param(native()), host_.c_str(), 0) == 1 &&
                SSL_set_tlsext_host_name(native(), host_.c_str()) == 1,
            describe("handshake", "with"));
}

WEFT_INLINE void tls_engine::prepare(byte_queue* input) noexcept {
  input_ = input;
  // The queue is the thread's, and another's leftover would pass for this connection's error.
  if (::ERR_peek_error() != 0) ::ERR_clear_error();
}

WEFT_INLINE void tls_engine::note_failure(int result) noexcept {
  const int kind = ::SSL_get_error(native(), result);
  if (input_ != nullptr && kind == SSL_ERROR_WANT_READ) return;
  if (kind == SSL_ERROR_ZERO_RETURN && input_ != nullptr && ::SSL_is_init_finished(native()) == 1)
    return;
  const bool refused = ERR_GET_REASON(::ERR_peek_last_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED;
  const auto reason = static_cast<int>(::SSL_get_verify_result(native()));
  error_ = take_tls_error();
  if (refused && reason != X509_V_OK) error_ = {reason, certificate_category()};
}

WEFT_INLINE std::string tls_engine::describe(const char* action, const char* preposition) const {
  const char* unnamed = settings_->is_server ? "a client" : "a server";
  return std::string("TLS ") + action + ' ' + preposition + ' ' + (host_.empty() ? unnamed : host_);
}

WEFT_INLINE void tls_engine::report(const char* action, const char* preposition) const {
  if (error_) throw std::system_error(error_, describe(action, preposition));
}

WEFT_INLINE bool tls_engine::shake_hands(byte_queue& input) {
  const hold held(mutex_);
  prepare(&input);
  const int result = ::SSL_do_handshake(native());
  if (result != 1) note_failure(result);
  report("handshake", "with");
  return result == 1;
}

WEFT_INLINE std::optional<std::size_t> tls_engine::decrypt(byte_queue& input,
                                                           std::span<std::byte> plain) {
  const hold held(mutex_);
  std::size_t total = 0;
  while (!error_ && total < plain.size() &&
         (input.size() > 0 || ::SSL_has_pending(native()) == 1)) {
    prepare(&input);
    std::size_t count = 0;
    if (::SSL_read_ex(native(), plain.data() + total, plain.size() - total, &count) != 1) {
      note_failure(0);
      break;
    }
    total += count;
  }
  if (total > 0) return total;  // An error that came after these bytes is the next read's.
  report("read", "from");
  if ((::SSL_get_shutdown(native()) & SSL_RECEIVED_SHUTDOWN) != 0) return 0;
  return std::nullopt;
}

/// Takes a record's worth off `pieces`. Small ones are joined in `spare`, to share a record.
WEFT_INLINE std::span<const std::byte> next_tls_record(byte_pieces& pieces,
                                                       std::span<std::byte> spare) noexcept {
  std::size_t joined = 0;
  while (!pieces.empty() && joined < spare.size()) {
    std::span<const std::byte>& piece = pieces.front();
    const auto part = piece.first(std::min(piece.size(), spare.size() - joined));
    piece = piece.subspan(part.size());
    while (!pieces.empty() && pieces.front().empty()) pieces = pieces.subspan(1);
    if (joined == 0 && (pieces.empty() || part.size() == spare.size())) return part;
    std::ranges::copy(part, spare.data() + joined);
    joined += part.size();
  }
  return spare.first(joined);
}

WEFT_INLINE std::size_t tls_engine::encrypt(byte_pieces& pieces, byte_queue& output) {
  const hold held(mutex_);
  report("write", "to");
  if ((::SSL_get_shutdown(native()) & SSL_SENT_SHUTDOWN) != 0)
    throw std::system_error(EPIPE, std::system_category(), describe("write", "to"));
  prepare(nullptr);
  std::array<std::byte, record_size> spare;
  std::size_t total = 0;
  while (!pieces.empty() && total < batch_size) {
    const std::span<const std::byte> record = next_tls_record(pieces, spare);
    std::size_t count = 0;
    if (!record.empty() && ::SSL_write_ex(native(), record.data(), record.size(), &count) != 1)
      note_failure(0);
    report("write", "to");
    total += count;
  }
  std::swap(output, output_);
  return total;
}

WEFT_INLINE void tls_engine::say_goodbye(byte_queue& output) {
  const hold held(mutex_);
  if (!error_ && (::SSL_get_shutdown(native()) & SSL_SENT_SHUTDOWN) == 0) {
    prepare(nullptr);
    if (const int result = ::SSL_shutdown(native()); result < 0) note_failure(result);
  }
  report("shutdown", "with");
  std::swap(output, output_);
}

WEFT_INLINE void tls_engine::take_output(byte_queue& output) noexcept {
  const hold held(mutex_);
  std::swap(output, output_);
}

WEFT_INLINE void tls_engine::stop(std::error_code error) noexcept {
  const hold held(mutex_);
  error_ = error;
}

WEFT_INLINE bool tls_engine::is_broken() noexcept {
  const hold held(mutex_);
  return error_ || torn_;
}

WEFT_INLINE void tls_engine::note_tear(tear torn) noexcept {
  const hold held(mutex_);
  torn_ = torn;
}

WEFT_INLINE std::size_t tls_engine::mend(std::optional<tear::origin> only) noexcept {
  const hold held(mutex_);
  return torn_.mend(only);
}

WEFT_INLINE void tls_engine::require_whole() {
  const hold held(mutex_);
  if (torn_) throw std::system_error(errc::torn_write, describe("write", "to"));
}

}  // namespace weft::detail
