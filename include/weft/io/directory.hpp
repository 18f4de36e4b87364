#pragma once

// Changes to directories. Each runs on a blocking thread, and fails with the system's error. A
// cancel either comes before it has any effect, or waits for its result.

#include <cstdint>
#include <string>
#include <utility>
#include <weft/io/disk_operation.hpp>

namespace weft {

namespace detail {

class directory_operation final : public disk_operation {
 public:
  enum class action : std::uint8_t { rename, remove, sync };

  directory_operation(action wanted, file_path&& path, file_path&& other = "");

  WEFT_INLINE std::string describe() const override;
  void value() const noexcept {}

 private:
  WEFT_INLINE int call() noexcept override;
  const char* name() const noexcept;

  action action_;
  file_path path_;
  file_path other_;
};

}  // namespace detail

/// Moves a file or a directory within its file system, and replaces `to` atomically.
[[nodiscard("await it")]] inline detail::directory_operation rename(file_path from, file_path to) {
  return {detail::directory_operation::action::rename, std::move(from), std::move(to)};
}

/// Removes a file or an empty directory. Fails with `ENOENT` if there is none.
[[nodiscard("await it")]] inline detail::directory_operation remove(file_path path) {
  return {detail::directory_operation::action::remove, std::move(path)};
}

/// Makes the creations, renames and removals in a directory durable. An empty path is the current
/// directory, as `parent_path()` gives it.
[[nodiscard("await it")]] inline detail::directory_operation sync_directory(file_path path) {
  return {detail::directory_operation::action::sync, path.text().empty() ? "." : std::move(path)};
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/directory.ipp>
#endif
