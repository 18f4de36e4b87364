#pragma once

#include <string>
#include <weft/core/error.hpp>

namespace weft {

WEFT_PROCESS_WIDE WEFT_INLINE const std::error_category& error_category() noexcept {
  struct category final : std::error_category {
    const char* name() const noexcept override { return "weft"; }

    std::string message(int code) const override {
      switch (static_cast<errc>(code)) {
        case errc::deadline:
          return "deadline passed";
        case errc::closed:
          return "closed";
        case errc::broken:
          return "the other side went away without finishing";
        case errc::lagged:
          return "the subscriber fell behind and missed values";
        case errc::torn_write:
          return "an earlier write was cut short";
        case errc::unexpected_end:
          return "the stream ended too soon";
        case errc::too_long:
          return "longer than the limit";
      }
      return "unknown error";
    }

    std::error_condition default_error_condition(int code) const noexcept override {
      if (static_cast<errc>(code) == errc::deadline) return std::errc::timed_out;
      return {code, *this};
    }
  };
  static const category instance;
  return instance;
}

}  // namespace weft
