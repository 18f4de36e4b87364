#pragma once

/// \file
/// TLS on OpenSSL 3, and the rest of Weft. Link with `-lssl -lcrypto`.

#include <weft/net/tls_context.hpp>
#include <weft/net/tls_stream.hpp>
#include <weft/weft.hpp>
