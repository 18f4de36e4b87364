#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <system_error>

namespace weft::detail {

/// Ends the process, for a mistake that is found where nothing can be thrown.
[[noreturn, gnu::cold]] inline void fatal(const char* mistake) noexcept {
  std::fprintf(stderr, "weft: %s\n", mistake);
  std::abort();
}

/// Reports a mistake in the calling program.
[[noreturn, gnu::cold, gnu::noinline]] inline void misuse(const char* mistake) {
  throw std::logic_error(std::string("weft: ") + mistake);
}

/// Passes a system call's result through, or throws its `errno`.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::system_category(), call);
  return result;
}

}  // namespace weft::detail
