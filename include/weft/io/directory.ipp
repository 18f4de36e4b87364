#pragma once

#include <fcntl.h>

#include <cstdio>
#include <weft/detail/os/unique_fd.hpp>
#include <weft/io/directory.hpp>

namespace weft::detail {

WEFT_INLINE directory_operation::directory_operation(action wanted, file_path&& path,
                                                     file_path&& other)
    : action_(wanted), path_(std::move(path)), other_(std::move(other)) {
  current_calls().require_kernel(name());
}

WEFT_INLINE const char* directory_operation::name() const noexcept {
  if (action_ == action::rename) return "rename";
  return action_ == action::remove ? "remove" : "sync_directory";
}

WEFT_INLINE std::string directory_operation::describe() const {
  return name() + (' ' + path_.text()) + (action_ == action::rename ? " to " + other_.text() : "");
}

WEFT_INLINE int directory_operation::call() noexcept {
  if (!path_.is_valid() || !other_.is_valid()) return EINVAL;
  const char* path = path_.text().c_str();
  if (action_ == action::rename) return std::rename(path, other_.text().c_str()) < 0 ? errno : 0;
  if (action_ == action::remove) return std::remove(path) < 0 ? errno : 0;
  const unique_fd directory(::open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return !directory || ::fsync(directory.get()) < 0 ? errno : 0;
}

}  // namespace weft::detail
