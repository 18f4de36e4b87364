#pragma once

#include <utility>
#include <weft/io/stream.hpp>

namespace weft {

/// A stream on a pipe or a terminal, or on whatever a standard stream is. A write to a pipe that
/// has no reader fails with `EPIPE`, and raises no signal.
class pipe_stream : public detail::stream_base {
 public:
  pipe_stream() = default;

  /// For the library's own use.
  explicit pipe_stream(detail::descriptor_handle handle) noexcept
      : stream_base(std::move(handle)) {}

  /// Takes `fd` over as `descriptor` does. That makes it non-blocking for all who share it.
  static pipe_stream adopt(int fd);
};

struct pipe_ends {
  pipe_stream reader;
  pipe_stream writer;
};

/// Throws `std::system_error`.
pipe_ends make_pipe();

/// A new stream on descriptor 0, be that a terminal, a pipe, a socket, a file or a device. Its
/// reads can be cancelled. The descriptor's flags never change, and closing the stream leaves it
/// open. It bypasses the buffers of stdio and iostreams. Throws `std::system_error`.
pipe_stream standard_input();

/// The same for descriptors 1 and 2. Only writes through one stream are kept from interleaving.
pipe_stream standard_output();
pipe_stream standard_error();

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/pipe.ipp>
#endif
