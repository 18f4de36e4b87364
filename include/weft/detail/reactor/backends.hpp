#pragma once

#include <memory>
#include <weft/detail/reactor/reactor.hpp>

namespace weft::detail {

struct uring_settings {
  /// The submission queue's size. The completion queue is 16 times as large.
  unsigned entries = 256;
  /// Lets completions wait for the owner's next kernel entry instead of interrupting it. A rescuer
  /// then needs `heavy_barrier`.
  bool cooperative = true;
  /// For tests: called before each submit; an error number other than 0 makes it fail.
  int (*submit_fault)() = nullptr;
};

/// Each throws `std::system_error` if the kernel refuses.
std::unique_ptr<reactor> make_uring_reactor(const uring_settings& settings);
std::unique_ptr<reactor> make_epoll_reactor();

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/detail/reactor/epoll.ipp>
#include <weft/detail/reactor/uring.ipp>
#endif
