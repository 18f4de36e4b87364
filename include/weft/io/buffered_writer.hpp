#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <weft/io/byte_queue.hpp>
#include <weft/io/stream.hpp>
#include <weft/io/stream_link.hpp>

namespace weft {

namespace detail {

struct write_buffer {
  std::unique_ptr<stream_link> link;
  byte_queue bytes;
  bool unsettled = false;  // A flush has started and has not succeeded.
};

/// Empties the buffer, unless it has room for `incoming` more bytes.
class flush_operation : public linked_operation<operation> {
 public:
  static constexpr std::size_t always = SIZE_MAX;

  flush_operation(write_buffer& buffer, std::size_t incoming);

  void value() const { rethrow(); }

 protected:
  write_buffer& buffer_;
  std::size_t incoming_;

 private:
  WEFT_INLINE std::span<std::byte> next_step() override;
  WEFT_INLINE void step_done(std::size_t count) noexcept override;
};

template <class... Kept>
class buffered_write final : public flush_operation {
 public:
  explicit buffered_write(write_buffer& buffer, Kept&&... kept)
      : flush_operation(buffer, (std::ranges::size(kept) + ...)), kept_(std::move(kept)...) {}

  void value() {
    rethrow();
    std::byte* end = buffer_.bytes.room(incoming_).data();
    const auto append = [&](std::span<const std::byte> piece) {
      end = std::copy(piece.begin(), piece.end(), end);
    };
    std::apply([&](const Kept&... kept) { (append(bytes_to_write(kept)), ...); }, kept_);
    buffer_.bytes.commit(incoming_);
  }

 private:
  std::tuple<Kept...> kept_;
};

}  // namespace detail

/// Gathers small writes to any stream, which it borrows. It serves one operation at a time.
///
/// To destroy it with bytes that nobody tried to flush ends the process with a message, unless an
/// exception is passing or the task is cancelled. `discard` drops them on purpose.
class buffered_writer {
 public:
  static constexpr std::size_t default_capacity = 16384;

  /// The buffer grows beyond `capacity` only for a single larger write.
  template <writable_stream Stream>
  explicit buffered_writer(Stream& stream, std::size_t capacity = default_capacity)
      : buffer_{std::make_unique<detail::link_to<Stream, true>>(stream),
                detail::byte_queue(capacity)} {}
  buffered_writer(buffered_writer&&) = default;
  ~buffered_writer();

  /// Copies the pieces into the buffer, after a `flush` if they would not fit. If it fails, is
  /// cancelled or times out, it has taken none of them.
  template <byte_range... Pieces>
    requires(sizeof...(Pieces) > 0)
  [[nodiscard("await it")]] auto write_all(Pieces&&... pieces) {
    return detail::buffered_write<detail::kept_bytes<Pieces>...>(
        buffer_, detail::keep_bytes(std::forward<Pieces>(pieces))...);
  }

  /// The same.
  template <byte_range... Pieces>
  [[nodiscard("await it")]] auto write(Pieces&&... pieces) {
    return write_all(std::forward<Pieces>(pieces)...);
  }

  /// Writes the buffer to the stream, and fails as that does. After a cancel or a timeout the next
  /// flush goes on where it stopped, or fails with `errc::torn_write` if the stream has no
  /// `resume_writes`.
  [[nodiscard("await it")]] detail::flush_operation flush() {
    return {buffer_, detail::flush_operation::always};
  }

  /// How many bytes wait for a flush.
  std::size_t buffered() const noexcept { return buffer_.bytes.size(); }

  /// Drops them.
  void discard() noexcept {
    buffer_.bytes.consume(buffered());
    buffer_.unsettled = false;
  }

 private:
  detail::write_buffer buffer_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/buffered_writer.ipp>
#endif
