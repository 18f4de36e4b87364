#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/config.hpp>

#if OPENSSL_VERSION_MAJOR < 3
#error "weft: TLS needs OpenSSL 3"
#endif

namespace weft {

/// OpenSSL's errors, as `ERR_get_error` gives them.
WEFT_PROCESS_WIDE const std::error_category& tls_category() noexcept;

/// Why the peer's certificate was refused, such as `X509_V_ERR_HOSTNAME_MISMATCH`.
WEFT_PROCESS_WIDE const std::error_category& certificate_category() noexcept;

/// All files are in PEM form.
struct tls_server_options {
  /// The protocols that it speaks, best first. A client that offers only others is refused.
  std::vector<std::string> alpn{};
  /// If set, each client must show a certificate that one of these authorities has signed.
  std::string client_ca_file{};
};

struct tls_client_options {
  /// The authorities to trust in place of the system's.
  std::string ca_file{};
  /// The protocols to offer.
  std::vector<std::string> alpn{};
  /// What to show a server that asks for a certificate.
  std::string certificate_file{};
  std::string key_file{};
  /// Without this, anybody on the path can pose as the server.
  bool verify = true;
};

namespace detail {

/// Frees with an OpenSSL function.
template <auto Free>
struct openssl_deleter {
  void operator()(auto* object) const noexcept { Free(object); }
};

struct tls_settings {
  std::unique_ptr<SSL_CTX, openssl_deleter<::SSL_CTX_free>> context;
  std::vector<unsigned char> protocols;  // Each after its length, as on the wire.
  bool is_server = false;
};

/// The first error in this thread's OpenSSL queue, which it empties.
std::error_code take_tls_error() noexcept;

/// Throws that error unless `succeeded`.
void check_tls(bool succeeded, const std::string& action);

}  // namespace detail

/// Certificates and settings for any number of connections, in TLS 1.2 or later. Copies share them,
/// and any thread may use one. Making one reads files on the calling thread, so do it once.
class tls_context {
 public:
  /// `certificate_file` holds the server's certificate, then the rest of its chain. Throws
  /// `std::system_error`, which names the file, and `std::invalid_argument` for a protocol name
  /// that is empty or longer than 255 bytes.
  static tls_context server(const std::string& certificate_file, const std::string& key_file,
                            const tls_server_options& options = {});

  /// Verifies each server's chain and name, unless `options` say otherwise. Fails as `server` does.
  static tls_context client(const tls_client_options& options = {});

  /// For settings that Weft does not wrap. Change them before the first connection.
  SSL_CTX* native_handle() const { return settings()->context.get(); }

  /// For the library's own use.
  const std::shared_ptr<detail::tls_settings>& settings() const {
    if (!settings_) detail::misuse("this tls_context was moved from");
    return settings_;
  }

 private:
  tls_context(bool is_server, const std::vector<std::string>& protocols);

  void identify_with(const std::string& certificate_file, const std::string& key_file) const;
  void trust(const std::string& ca_file) const;

  std::shared_ptr<detail::tls_settings> settings_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/tls_context.ipp>
#endif
