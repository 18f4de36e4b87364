#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <weft/io/directory.hpp>
#include <weft/io/file_operations.hpp>
#include <weft/io/stream.hpp>

namespace weft {

enum class file_mode : std::uint8_t {
  read,        ///< It must exist.
  write,       ///< It is created, or emptied.
  append,      ///< It is created if need be, and every write goes to its end.
  create_new,  ///< For reading and writing. Fails with `EEXIST` if anything has that name.
  read_write,  ///< It is created if need be, and keeps its contents.
};

class file;

namespace detail {

class open_operation final : public disk_operation {
 public:
  open_operation(file_path&& path, file_mode mode, unsigned permissions);

  std::string describe() const override { return "open " + path_.text(); }
  file value();

 private:
  WEFT_INLINE int call() override;

  file_path path_;
  file_mode mode_;
  unsigned permissions_;
  descriptor_handle opened_;
};

}  // namespace detail

/// A file, as a stream and by position. Operations fail with the system's error, such as `ENOSPC`.
/// A transfer that the disk has begun cannot be stopped: a cancel waits for it and gives its
/// result.
///
/// The stream has one position, so `read` may overlap only positional operations.
class file : public detail::stream_base {
 public:
  using mode = file_mode;

  file() = default;

  /// Opens a file, a device or a FIFO. A new file gets `permissions`, less the umask. Fails with
  /// `EISDIR` for a directory. A cancel either comes before it has any effect, or gives the file.
  [[nodiscard("await it")]] static detail::open_operation open(file_path path,
                                                               file_mode how = file_mode::read,
                                                               unsigned permissions = 0666) {
    return {std::move(path), how, permissions};
  }

  /// Fills `buffer` from `offset` on, and gives the count, which is smaller only at the end of the
  /// file. It leaves the stream's position alone, and any number may overlap.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] detail::read_at_operation read_at(Buffer&& buffer,
                                                              std::uint64_t offset) {
    return {*handle_, detail::bytes_to_read(buffer), offset};
  }

  /// Writes all of `bytes` at `offset`, in the same way. If it is cancelled or times out, it has
  /// written nothing. Throws `std::logic_error` in `file_mode::append`.
  template <byte_range Bytes>
  [[nodiscard("await it")]] auto write_at(Bytes&& bytes, std::uint64_t offset) {
    if (appends_) detail::misuse("write_at cannot be used on a file that was opened to append");
    return detail::write_at_operation<detail::kept_bytes<Bytes>>(
        *handle_, detail::keep_bytes(std::forward<Bytes>(bytes)), offset);
  }

  /// Gives the size in bytes, which is 0 for a device.
  [[nodiscard("await it")]] detail::size_operation size() const {
    return detail::size_operation(*handle_);
  }

  /// Cuts the file to `length` bytes, or extends it with zeros.
  [[nodiscard("await it")]] detail::truncate_operation truncate(std::uint64_t length) {
    return {*handle_, length};
  }

  /// Waits until the writes that have finished are on the disk. A new file's name also needs
  /// `sync_directory`.
  [[nodiscard("await it")]] detail::sync_operation sync() {
    return detail::sync_operation(detail::sync_call(*handle_));
  }

  /// As any stream's, but on a blocking thread. Some file systems report a failed write only here.
  detail::file_close_operation close() noexcept {
    return detail::file_close_operation(handle_.get());
  }

  /// The same as the free functions.
  [[nodiscard("await it")]] static auto rename(file_path from, file_path to) {
    return weft::rename(std::move(from), std::move(to));
  }
  [[nodiscard("await it")]] static auto remove(file_path path) {
    return weft::remove(std::move(path));
  }
  [[nodiscard("await it")]] static auto sync_directory(file_path path) {
    return weft::sync_directory(std::move(path));
  }

 private:
  friend detail::open_operation;

  file(detail::descriptor_handle handle, bool appends) noexcept
      : stream_base(std::move(handle)), appends_(appends) {}

  bool appends_ = false;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/file.ipp>
#endif
