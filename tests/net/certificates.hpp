// Keys and certificates that a test makes for itself.

#pragma once

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <weft/tls.hpp>

#include "io/scratch.hpp"

namespace weft_test {

/// A new key and its certificate, also written to files. Without an `issuer` it is an authority.
class identity {
 public:
  identity(const scratch_directory& directory, const std::string& name,
           const identity* issuer = nullptr, const char* valid_for = "", long lifetime = 3600)
      : certificate_file(directory / (name + ".crt")), key_file(directory / (name + ".key")) {
    X509* made = certificate_.get();
    ::X509_set_version(made, 2);
    ::ASN1_INTEGER_set(::X509_get_serialNumber(made), 1);
    ::X509_gmtime_adj(::X509_getm_notBefore(made), -7200);
    ::X509_gmtime_adj(::X509_getm_notAfter(made), lifetime);
    ::X509_set_pubkey(made, key_.get());
    const owned<X509_NAME, ::X509_NAME_free> subject(::X509_NAME_new());
    ::X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    ::X509_set_subject_name(made, subject.get());
    const identity& signer = issuer != nullptr ? *issuer : *this;
    ::X509_set_issuer_name(made, ::X509_get_subject_name(signer.certificate_.get()));
    X509_EXTENSION* extension =
        issuer != nullptr
            ? ::X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, valid_for)
            : ::X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "CA:TRUE");
    ::X509_add_ext(made, extension, -1);
    ::X509_EXTENSION_free(extension);
    ::X509_sign(made, signer.key_.get(), ::EVP_sha256());

    const owned<BIO, ::BIO_free> certificate_out(::BIO_new_file(certificate_file.c_str(), "w"));
    ::PEM_write_bio_X509(certificate_out.get(), made);
    const owned<BIO, ::BIO_free> key_out(::BIO_new_file(key_file.c_str(), "w"));
    ::PEM_write_bio_PrivateKey(key_out.get(), key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }

  weft::tls_context server(const weft::tls_server_options& options = {}) const {
    return weft::tls_context::server(certificate_file, key_file, options);
  }

  const std::string certificate_file;
  const std::string key_file;

 private:
  template <class T, auto Free>
  using owned = std::unique_ptr<T, weft::detail::openssl_deleter<Free>>;

  owned<EVP_PKEY, ::EVP_PKEY_free> key_{::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  owned<X509, ::X509_free> certificate_{::X509_new()};
};

}  // namespace weft_test
