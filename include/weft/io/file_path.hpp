#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace weft {

/// A path, from a string of any kind or a `std::filesystem::path`. An operation on one with a null
/// character in it fails with `EINVAL`, unless it is the abstract name of a Unix socket.
class file_path {
 public:
  template <std::convertible_to<std::string_view> Text>
  file_path(const Text& text) : text_(std::string_view(text)) {}

  template <class Path>
    requires requires(const Path& path) { std::string_view(path.native()); }
  file_path(const Path& path) : text_(path.native()) {}

  const std::string& text() const noexcept { return text_; }
  bool is_valid() const noexcept { return text_.find('\0') == std::string::npos; }

 private:
  std::string text_;
};

}  // namespace weft
