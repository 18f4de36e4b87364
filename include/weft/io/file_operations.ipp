#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <weft/io/file_operations.hpp>

namespace weft::detail {

static_assert(sizeof(off_t) == 8, "weft: files need -D_FILE_OFFSET_BITS=64");

WEFT_INLINE bool positional_operation::begin(worker& self,
                                             std::span<const std::byte> bytes) noexcept {
  bytes_ = bytes;
  // The kernel would take the largest for "the current position".
  if (std::cmp_less_equal(offset_, std::numeric_limits<off_t>::max())) return transfer(self);
  status = EINVAL;
  return true;
}

WEFT_INLINE bool positional_operation::transfer(worker& self) noexcept {
  do {
    call_.aim(kind_, 0, bytes_.data() + done_, bytes_.size() - done_, offset_ + done_);
    if (!call_.begin(self, *this, false)) return false;
  } while (!is_over(self));
  return true;
}

WEFT_INLINE bool positional_operation::is_over(worker& self) noexcept {
  status = call_.status();
  if (status == 0) done_ += call_.count();
  if (status == 0 && call_.count() > 0 && done_ < bytes_.size()) {
    call_.forget_interrupt();
    return false;
  }
  if (status == 0 && kind_ == io_kind::write && done_ < bytes_.size()) status = ENOSPC;
  call_.leave(&self, status == 0);
  return true;
}

WEFT_INLINE bool positional_operation::retry(worker& self) noexcept {
  return call_.resume(self) && (is_over(self) || transfer(self));
}

WEFT_INLINE bool positional_operation::withdraw(worker& self) noexcept {
  if (done_ == 0) call_.interrupt(self);
  return false;
}

WEFT_INLINE std::string positional_operation::describe() const {
  return (kind_ == io_kind::read ? "read from " : "write to ") + call_.target().name() + " at " +
         std::to_string(offset_);
}

WEFT_INLINE bool open_file_operation::start(worker& self) noexcept {
  if (!entry_.enter(&self)) {
    status = entry_.status();
    return true;
  }
  const int refusal = entry_.delegate(self, *this, *this);
  if (refusal == 0) return false;
  status = static_cast<std::int16_t>(refusal);
  entry_.leave(&self, false);
  return true;
}

WEFT_INLINE bool open_file_operation::retry(worker& self) noexcept {
  if (entry_.was_recalled()) status = status_of(errc::closed);
  entry_.leave(&self, false);
  return true;
}

WEFT_INLINE bool open_file_operation::withdraw(worker& self) noexcept {
  if (!entry_.recall(self)) return false;
  entry_.leave(&self, false);
  return true;
}

WEFT_INLINE int open_file_operation::call() noexcept {
  const int error = call_on(entry_.target().fd);
  entry_.leave(current_worker(), false);
  return error;
}

WEFT_INLINE int size_operation::call_on(int fd) noexcept {
  struct stat facts{};
  if (::fstat(fd, &facts) < 0) return errno;
  size_ = static_cast<std::uint64_t>(facts.st_size);
  return 0;
}

WEFT_INLINE int truncate_operation::call_on(int fd) noexcept {
  return ::ftruncate(fd, static_cast<off_t>(size_)) < 0 ? errno : 0;
}

WEFT_INLINE file_close_operation::file_close_operation(descriptor_state* target) noexcept
    : close_(target) {
  on_wake = resumption::retry;
  if (target != nullptr) entry_.emplace(*target);
}

WEFT_INLINE bool file_close_operation::start(worker& self) noexcept {
  if (entry_ && entry_->enter(&self)) {
    entry_->target().shut(&self);
    if (!disk_operation::start(self)) return false;
    call();
  }
  return retry(self);
}

WEFT_INLINE int file_close_operation::call() noexcept {
  entry_->leave(current_worker(), false);
  return 0;
}

WEFT_INLINE bool file_close_operation::retry(worker& self) noexcept {
  close_.task = task;
  return close_.start(self);
}

}  // namespace weft::detail
