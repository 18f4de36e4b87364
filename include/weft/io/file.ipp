#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <weft/detail/os/unique_fd.hpp>
#include <weft/io/file.hpp>

namespace weft::detail {

/// A FIFO reads as ended until its first writer comes. Only a hang-up tells the real end.
class fifo_state final : public descriptor_state {
 public:
  using descriptor_state::descriptor_state;

  int perform(const io_request& request) noexcept override {
    const int result = descriptor_state::perform(request);
    if (result != 0 || request.kind != io_kind::read) return result;
    return calls.poll(fd, POLLIN) == POLLHUP ? 0 : -EAGAIN;
  }
};

constexpr int open_flags(file_mode mode) noexcept {
  switch (mode) {
    case file_mode::read:
      break;
    case file_mode::write:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case file_mode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case file_mode::create_new:
      return O_RDWR | O_CREAT | O_EXCL;
    case file_mode::read_write:
      return O_RDWR | O_CREAT;
  }
  return O_RDONLY;
}

WEFT_INLINE open_operation::open_operation(file_path&& path, file_mode mode, unsigned permissions)
    : path_(std::move(path)), mode_(mode), permissions_(permissions) {
  current_calls().require_kernel("file::open");
}

WEFT_INLINE int open_operation::call() {
  if (!path_.is_valid()) return EINVAL;
  // Without O_NONBLOCK, opening a FIFO would wait for its other end, beyond any cancel's reach.
  const int flags = open_flags(mode_);
  unique_fd fd(
      ::open(path_.text().c_str(), flags | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, permissions_));
  struct stat facts{};
  if (!fd || ::fstat(fd.get(), &facts) < 0) return errno;
  if (S_ISDIR(facts.st_mode)) return EISDIR;
  const bool on_disk = S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode);
  if (on_disk && ::fcntl(fd.get(), F_SETFL, flags) < 0) return errno;
  transport kind = transport::polled;
  // Some of the kernel's own files take no offset.
  if (on_disk)
    kind = ::lseek(fd.get(), 0, SEEK_CUR) == 0 ? transport::file : transport::shared_file;
  opened_ =
      S_ISFIFO(facts.st_mode)
          ? descriptor_handle::make<fifo_state>(kernel_calls(), fd.release(), kind, path_.text())
          : descriptor_handle::make(kernel_calls(), fd.release(), kind, path_.text());
  return 0;
}

WEFT_INLINE file open_operation::value() {
  return {std::move(opened_), mode_ == file_mode::append};
}

}  // namespace weft::detail
