#pragma once

#include <cstdio>
#include <cstdlib>
#include <weft/detail/base/check.hpp>

namespace weft::detail {

WEFT_INLINE void fatal(const char* mistake) noexcept {
  std::fprintf(stderr, "weft: %s\n", mistake);
  std::abort();
}

[[gnu::noinline]] WEFT_INLINE void misuse(const char* mistake) {
  throw std::logic_error(std::string("weft: ") + mistake);
}

[[gnu::noinline]] WEFT_INLINE void throw_error(std::error_code error, const std::string& what) {
  throw std::system_error(error, what);
}

WEFT_INLINE void throw_errno(int error, const std::string& what) {
  throw_error({error, std::system_category()}, what);
}

}  // namespace weft::detail
