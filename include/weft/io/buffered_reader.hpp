#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <weft/io/byte_queue.hpp>
#include <weft/io/stream.hpp>
#include <weft/io/stream_link.hpp>

namespace weft {

namespace detail {

struct read_buffer {
  std::unique_ptr<stream_link> link;
  byte_queue bytes;
  // No `delimiter` starts before `searched`, so a search that timed out does not begin again.
  std::string delimiter{};
  std::size_t searched = 0;
};

/// Fills the buffer until it holds the answer. Only `value` takes anything out of it.
class buffered_read : public linked_operation<selectable> {
 public:
  WEFT_INLINE bool try_now(worker& self) override;
  WEFT_INLINE bool enlist(worker& self) noexcept override;
  WEFT_INLINE removal delist(worker& self) noexcept override;
  WEFT_INLINE bool confirm(worker& self) override;

 protected:
  buffered_read(read_buffer& buffer, const char* action)
      : linked_operation(link_of(buffer), action), buffer_(buffer) {}
  buffered_read(buffered_read&&) = default;
  ~buffered_read() = default;

  /// True if no more is needed, or `status` says why more would not help.
  virtual bool is_answered() = 0;

  void consume(std::size_t count) noexcept;
  /// Fills as much of `target` as the buffer can, and gives the count.
  std::size_t move_to(std::span<std::byte> target);

  read_buffer& buffer_;
  bool ended_ = false;

 private:
  static stream_link& link_of(read_buffer& buffer);
  WEFT_INLINE std::span<std::byte> next_step() override;
  WEFT_INLINE void step_done(std::size_t count) noexcept override;
};

/// `read_exact` if `Exact`, and otherwise `read`.
template <bool Exact>
class read_bytes final : public buffered_read {
 public:
  read_bytes(read_buffer& buffer, std::span<std::byte> target)
      : buffered_read(buffer, Exact ? "read_exact" : "buffered read"), target_(target) {}

  auto value() {
    [[maybe_unused]] const std::size_t count = move_to(target_);
    if constexpr (!Exact) return count;
  }

 private:
  bool is_answered() noexcept override {
    if (buffer_.bytes.size() >= (Exact ? target_.size() : 1)) return true;
    if (Exact && ended_) status = status_of(errc::unexpected_end);
    return ended_;
  }

  std::span<std::byte> target_;
};

class read_delimited final : public buffered_read {
 public:
  /// A `line` may end in CR before the delimiter, or with the stream.
  read_delimited(read_buffer& buffer, std::string_view delimiter, std::size_t limit, bool line);

  std::optional<std::string> value();

 private:
  WEFT_INLINE bool is_answered() override;

  std::string delimiter_;
  std::size_t limit_;
  std::size_t length_ = 0;  // Of the answer.
  std::size_t extent_ = 0;  // Of the answer and its ending.
  bool line_;
};

}  // namespace detail

/// Reads lines and records from any stream, which it borrows. It serves one read at a time.
///
/// A read that is cancelled, times out, fails or loses a `select` consumes nothing: what has
/// arrived stays for the next. Reads are `select` arms if the stream's `read` is one, and otherwise
/// throw `std::logic_error` there.
class buffered_reader {
 public:
  static constexpr std::size_t default_capacity = 8192;
  static constexpr std::size_t default_limit = 65536;

  /// The buffer grows beyond `capacity` only for a longer line or record.
  template <readable_stream Stream>
  explicit buffered_reader(Stream& stream, std::size_t capacity = default_capacity)
      : buffer_{std::make_unique<detail::link_to<Stream, false>>(stream),
                detail::byte_queue(capacity)} {}

  /// As a stream's: gives a count, or 0 at the end.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] auto read(Buffer&& buffer) {
    return detail::read_bytes<false>(buffer_, detail::bytes_to_read(buffer));
  }

  /// Fills all of `buffer`, which may be empty. Fails with `errc::unexpected_end`.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] auto read_exact(Buffer&& buffer) {
    return detail::read_bytes<true>(buffer_, detail::bytes_to_fill(buffer));
  }

  /// Gives what comes before the next `delimiter`, and consumes both. Gives nothing at the end.
  /// Fails with `errc::too_long` if that is more than `limit` bytes, and with
  /// `errc::unexpected_end` if the stream ends in the middle.
  [[nodiscard("await it")]] detail::read_delimited read_until(std::string_view delimiter,
                                                              std::size_t limit = default_limit) {
    return {buffer_, delimiter, limit, false};
  }
  [[nodiscard("await it")]] detail::read_delimited read_until(char delimiter,
                                                              std::size_t limit = default_limit) {
    return read_until({&delimiter, 1}, limit);
  }

  /// Gives the next line without its LF or CRLF; the last one needs no ending. Gives nothing at the
  /// end. Fails with `errc::too_long` if the line has more than `limit` bytes.
  [[nodiscard("await it")]] detail::read_delimited read_line(std::size_t limit = default_limit) {
    return {buffer_, "\n", limit, true};
  }

  /// What has arrived and is not yet consumed. It lasts until the next read.
  std::string_view buffered() const noexcept { return buffer_.bytes.text(); }

 private:
  detail::read_buffer buffer_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/io/buffered_reader.ipp>
#endif
