#pragma once

#include <openssl/err.h>

#include <stdexcept>
#include <weft/net/tls_context.hpp>

namespace weft {

WEFT_INLINE const std::error_category& tls_category() noexcept {
  struct category final : std::error_category {
    const char* name() const noexcept override { return "tls"; }
    std::string message(int code) const override {
      const char* reason = ::ERR_reason_error_string(static_cast<unsigned long>(code));
      return reason != nullptr ? reason : "OpenSSL error " + std::to_string(code);
    }
  };
  static const category instance;
  return instance;
}

WEFT_INLINE const std::error_category& certificate_category() noexcept {
  struct category final : std::error_category {
    const char* name() const noexcept override { return "certificate"; }
    std::string message(int code) const override {
      return std::string("certificate verify failed: ") + ::X509_verify_cert_error_string(code);
    }
  };
  static const category instance;
  return instance;
}

namespace detail {

WEFT_INLINE std::error_code take_tls_error() noexcept {
  const unsigned long first = ::ERR_get_error();
  ::ERR_clear_error();
  if (first == 0) return {EPROTO, std::system_category()};
  if (ERR_SYSTEM_ERROR(first)) return {ERR_GET_REASON(first), std::system_category()};
  return {static_cast<int>(first), tls_category()};
}

WEFT_INLINE void check_tls(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(take_tls_error(), action);
}

WEFT_INLINE int choose_protocol(SSL* /*connection*/, const unsigned char** chosen,
                                unsigned char* length, const unsigned char* offered,
                                unsigned offered_size, void* settings) noexcept {
  const std::vector<unsigned char>& own = static_cast<tls_settings*>(settings)->protocols;
  const int found =
      ::SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, own.data(),
                              static_cast<unsigned>(own.size()), offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace detail

WEFT_INLINE tls_context::tls_context(bool is_server, const std::vector<std::string>& protocols)
    : settings_(std::make_shared<detail::tls_settings>()) {
  for (const std::string& name : protocols) {
    if (name.empty() || name.size() > 255)
      throw std::invalid_argument("weft: an ALPN protocol name has 1 to 255 bytes");
    settings_->protocols.push_back(static_cast<unsigned char>(name.size()));
    settings_->protocols.insert(settings_->protocols.end(), name.begin(), name.end());
  }
  ::ERR_clear_error();
  SSL_CTX* made = ::SSL_CTX_new(is_server ? ::TLS_server_method() : ::TLS_client_method());
  settings_->context.reset(made);
  settings_->is_server = is_server;
  detail::check_tls(made != nullptr, "make a TLS context");
  if (SSL_CTX_get_min_proto_version(made) < TLS1_2_VERSION)
    SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
  // A renegotiation would make writes wait for reads.
  ::SSL_CTX_set_options(made, SSL_OP_NO_RENEGOTIATION);
  // OpenSSL would otherwise ask the terminal for the password of a key.
  ::SSL_CTX_set_default_passwd_cb(made, [](char*, int, int, void*) { return -1; });
}

WEFT_INLINE void tls_context::identify_with(const std::string& certificate_file,
                                            const std::string& key_file) const {
  SSL_CTX* own = native_handle();
  detail::check_tls(::SSL_CTX_use_certificate_chain_file(own, certificate_file.c_str()) == 1,
                    "load the certificate " + certificate_file);
  detail::check_tls(::SSL_CTX_use_PrivateKey_file(own, key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
                        ::SSL_CTX_check_private_key(own) == 1,
                    "load the key " + key_file);
}

WEFT_INLINE void tls_context::trust(const std::string& ca_file) const {
  SSL_CTX* own = native_handle();
  detail::check_tls((ca_file.empty() ? ::SSL_CTX_set_default_verify_paths(own)
                                     : ::SSL_CTX_load_verify_file(own, ca_file.c_str())) == 1,
                    "load the authorities " + ca_file);
  ::SSL_CTX_set_verify(own, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

WEFT_INLINE tls_context tls_context::server(const std::string& certificate_file,
                                            const std::string& key_file,
                                            const tls_server_options& options) {
  tls_context made(true, options.alpn);
  SSL_CTX* own = made.native_handle();
  made.identify_with(certificate_file, key_file);
  if (!options.client_ca_file.empty()) made.trust(options.client_ca_file);
  if (!options.alpn.empty())
    ::SSL_CTX_set_alpn_select_cb(own, detail::choose_protocol, made.settings_.get());
  // A client that only writes would close with tickets unread, which resets the connection and
  // discards the end of what it wrote.
  ::SSL_CTX_set_num_tickets(own, 0);
  // Without a name, OpenSSL fails a verified client that asks to resume.
  constexpr unsigned char name[] = "weft";
  ::SSL_CTX_set_session_id_context(own, name, sizeof name);
  return made;
}

WEFT_INLINE tls_context tls_context::client(const tls_client_options& options) {
  tls_context made(false, options.alpn);
  if (options.verify) made.trust(options.ca_file);
  if (!options.certificate_file.empty() || !options.key_file.empty())
    made.identify_with(options.certificate_file, options.key_file);
  const std::vector<unsigned char>& offer = made.settings_->protocols;
  detail::check_tls(::SSL_CTX_set_alpn_protos(made.native_handle(), offer.data(),
                                              static_cast<unsigned>(offer.size())) == 0,
                    "offer ALPN protocols");
  return made;
}

}  // namespace weft
