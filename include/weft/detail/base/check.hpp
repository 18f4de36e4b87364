#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Ends the process, for a mistake that is found where nothing can be thrown.
[[noreturn, gnu::cold]] void fatal(const char* mistake) noexcept;

/// Reports a mistake in the calling program.
[[noreturn, gnu::cold]] void misuse(const char* mistake);

/// These throw `std::system_error`, whose constructors are large and inline.
[[noreturn, gnu::cold]] void throw_error(std::error_code error, const std::string& what);
[[noreturn, gnu::cold]] void throw_errno(int error, const std::string& what);

/// Passes a system call's result through, or throws its `errno`.
template <class Result>
Result checked(Result result, const char* call) {
  if (result >= 0) return result;
  const int error = errno;
  throw_errno(error, call);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/detail/base/check.ipp>
#endif
