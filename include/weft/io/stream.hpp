#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <weft/io/bytes.hpp>
#include <weft/io/descriptor.hpp>
#include <weft/io/write_operation.hpp>

namespace weft {

/// `co_await s.read(bytes)` gives a count, which is 0 at the end.
template <class Stream>
concept readable_stream = requires(Stream& s, std::span<std::byte> bytes) { s.read(bytes); };

/// `co_await s.write_all(bytes)` writes all of them, or fails.
template <class Stream>
concept writable_stream =
    requires(Stream& s, std::span<const std::byte> bytes) { s.write_all(bytes); };

/// Both, and `co_await s.shutdown_write()` lets the other side read the end.
template <class Stream>
concept duplex_stream = readable_stream<Stream> && writable_stream<Stream> &&
                        requires(Stream& s) { s.shutdown_write(); };

namespace detail {

/// The base of every stream on a descriptor. Reads and writes may overlap, from any tasks. Each
/// fails with the system's error, or with `errc::closed`.
class stream_base : public descriptor_owner {
 public:
  /// Waits for at least one byte, and gives how many it put into `buffer`, or 0 at the end. A
  /// `select` arm. If it is cancelled or times out, it has consumed nothing. An empty `buffer`
  /// throws `std::logic_error`.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] read_operation read(Buffer&& buffer) {
    return {*handle_, bytes_to_read(buffer)};
  }

  /// Writes all of each piece, in order, and to a socket in one system call if they fit. Calls
  /// never interleave: each waits for those before it. If a cancel, a timeout or an error stops it
  /// part of the way, later writes fail with `errc::torn_write` until `resume_writes`.
  template <byte_range... Pieces>
    requires(sizeof...(Pieces) > 0)
  [[nodiscard("await it")]] auto write_all(Pieces&&... pieces) {
    return write_operation<true, kept_bytes<Pieces>...>(
        *handle_, keep_bytes(std::forward<Pieces>(pieces))...);
  }

  /// The same for a range of pieces, such as a `std::vector<std::string_view>`.
  template <range_of_pieces Pieces>
  [[nodiscard("await it")]] auto write_all(Pieces&& pieces) {
    refuse_unsafe_temporaries<Pieces>();
    return gather_operation<Pieces>(*handle_, std::forward<Pieces>(pieces));
  }

  /// Waits until it can write at least one byte, unless there is none, and gives how many it wrote.
  /// If it is cancelled or times out, it has written nothing.
  template <byte_range Bytes>
  [[nodiscard("await it")]] auto write_some(Bytes&& bytes) {
    return write_operation<false, kept_bytes<Bytes>>(*handle_,
                                                     keep_bytes(std::forward<Bytes>(bytes)));
  }

  /// Allows writes again after a `write_all` was cut short, and gives how many of its bytes went
  /// out, whichever task made it. Gives 0 if writes are not barred.
  std::size_t resume_writes() { return mend(std::nullopt); }

  /// For a stream with several writers: the same if the write that was cut short began with
  /// `first_piece`, by address. Otherwise it gives 0, and leaves the bar to that write's owner.
  template <byte_range Bytes>
  std::size_t resume_writes(Bytes&& first_piece) {
    return mend(tear::origin_of(std::ranges::data(first_piece)));
  }

  /// Waits for earlier writes, then lets the other side read the end. A socket can still be read;
  /// anything else is closed. It can be cancelled while it waits.
  [[nodiscard("await it")]] shutdown_operation shutdown_write() {
    return shutdown_operation(*handle_);
  }

 protected:
  using descriptor_owner::descriptor_owner;

 private:
  std::size_t mend(std::optional<tear::origin> only) {
    const guard held = handle_->hold(current_worker());
    return handle_->torn.mend(only);
  }
};

}  // namespace detail
}  // namespace weft
