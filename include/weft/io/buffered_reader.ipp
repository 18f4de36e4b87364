#pragma once

#include <algorithm>
#include <cstring>
#include <weft/io/buffered_reader.hpp>

namespace weft::detail {

WEFT_INLINE stream_link& buffered_read::link_of(read_buffer& buffer) {
  if (!buffer.link) misuse("this buffered reader was moved from");
  return *buffer.link;
}

WEFT_INLINE std::span<std::byte> buffered_read::next_step() {
  if (is_answered()) return {};
  return buffer_.bytes.room(buffer_.bytes.usual_capacity() / 4 + 1);
}

WEFT_INLINE void buffered_read::step_done(std::size_t count) noexcept {
  buffer_.bytes.commit(count);
  ended_ = count == 0;
}

WEFT_INLINE void buffered_read::consume(std::size_t count) noexcept {
  buffer_.bytes.consume(count);
  buffer_.searched = 0;
}

WEFT_INLINE std::size_t buffered_read::move_to(std::span<std::byte> target) {
  rethrow();
  const std::size_t count = std::min(target.size(), buffer_.bytes.size());
  std::copy_n(buffer_.bytes.bytes().data(), count, target.data());
  consume(count);
  return count;
}

WEFT_INLINE bool buffered_read::try_now(worker& self) {
  refuse_overlap();
  for (bool again = false; make_next(); again = true) {
    if (again) spend_on_step(self);
    if (link_.arm == nullptr)
      misuse("this buffered read cannot be a select arm, because its stream's read is none");
    if (!link_.arm->try_now(self)) return false;
    if (!absorb(link_.arm->status)) break;
  }
  return true;
}

WEFT_INLINE bool buffered_read::enlist(worker& self) noexcept {
  if (link_.busy) fatal(overlap);
  link_.arm->hold = standing::shared;
  link_.busy = link_.arm->enlist(self);
  return link_.busy;
}

WEFT_INLINE selectable::removal buffered_read::delist(worker& self) noexcept {
  const removal answer = link_.arm->delist(self);
  link_.busy = answer == removal::pending;
  return answer;
}

WEFT_INLINE bool buffered_read::confirm(worker& self) {
  return link_.arm->confirm(self) && (!absorb(link_.arm->status) || is_answered());
}

WEFT_INLINE read_delimited::read_delimited(read_buffer& buffer, std::string_view delimiter,
                                           std::size_t limit, bool line)
    : buffered_read(buffer, line ? "read_line" : "read_until"),
      delimiter_(delimiter),
      limit_(limit),
      line_(line) {
  if (delimiter.empty()) misuse("read_until needs a delimiter that is not empty");
}

WEFT_INLINE bool read_delimited::is_answered() {
  if (buffer_.delimiter != delimiter_) {
    buffer_.delimiter = delimiter_;
    buffer_.searched = 0;
  }
  const std::string_view text = buffer_.bytes.text();
  const std::size_t found = text.find(delimiter_, buffer_.searched);
  const bool whole = found != std::string_view::npos;
  // Without a delimiter, its first bytes may still be the text's last.
  const std::size_t overlap_at = text.size() - std::min(text.size(), delimiter_.size() - 1);
  length_ = buffer_.searched = whole ? found : overlap_at;
  extent_ = whole ? found + delimiter_.size() : text.size();
  if (line_ && (whole || !ended_) && length_ > 0 && text[length_ - 1] == '\r') --length_;

  if (length_ > limit_) {
    status = status_of(errc::too_long);
  } else if (!whole && ended_ && !line_ && !text.empty()) {
    status = status_of(errc::unexpected_end);
  }
  return whole || ended_ || status != 0;
}

WEFT_INLINE std::optional<std::string> read_delimited::value() {
  rethrow();
  if (extent_ == 0) return std::nullopt;
  std::string answer(buffer_.bytes.text().substr(0, length_));
  consume(extent_);
  return answer;
}

}  // namespace weft::detail
