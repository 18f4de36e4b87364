#pragma once

#include <sys/eventfd.h>

#include <weft/detail/base/check.hpp>
#include <weft/detail/os/unique_fd.hpp>

namespace weft::detail {

/// Interrupts a reactor's wait. It is watched for edges and never read: the count cannot fill.
class doorbell {
 public:
  int fd() const noexcept { return fd_.get(); }
  void ring() const noexcept { ::eventfd_write(fd_.get(), 1); }

 private:
  unique_fd fd_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
};

}  // namespace weft::detail
