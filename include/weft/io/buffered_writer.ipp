#pragma once

#include <exception>
#include <weft/io/buffered_writer.hpp>

namespace weft {

namespace detail {

WEFT_INLINE stream_link& link_of(write_buffer& buffer) {
  if (!buffer.link) misuse("this buffered writer was moved from");
  return *buffer.link;
}

WEFT_INLINE flush_operation::flush_operation(write_buffer& buffer, std::size_t incoming)
    : linked_operation(link_of(buffer), "flush"), buffer_(buffer), incoming_(incoming) {}

WEFT_INLINE std::span<std::byte> flush_operation::next_step() {
  byte_queue& bytes = buffer_.bytes;
  const std::size_t capacity = bytes.usual_capacity();
  if (incoming_ <= capacity - std::min(capacity, bytes.size())) return {};
  // A tear that was there before the last flush is another writer's to mend.
  if (buffer_.unsettled && link_.current != nullptr && !link_.met_tear) {
    const std::optional<std::size_t> sent = link_.resume_writes();
    if (!sent) {
      status = status_of(errc::torn_write);
      return {};
    }
    bytes.consume(std::min(*sent, bytes.size()));
    // TLS may have taken all and sent only a part. An empty write sends the rest.
    if (bytes.size() == 0) return bytes.room(1).first(0);
  }
  buffer_.unsettled = bytes.size() > 0;
  return buffer_.unsettled ? bytes.bytes() : std::span<std::byte>();
}

WEFT_INLINE void flush_operation::step_done(std::size_t /*count*/) noexcept {
  buffer_.bytes.consume(buffer_.bytes.size());
  buffer_.unsettled = false;
}

}  // namespace detail

WEFT_INLINE buffered_writer::~buffered_writer() {
  if (buffered() == 0 || buffer_.unsettled || detail::dying_by_exception()) return;
  const detail::task_block* task = detail::current_task();
  if (task == nullptr || !task->is_cancelled())
    detail::fatal("a buffered_writer was destroyed with unflushed bytes; flush() or discard() it");
}

}  // namespace weft
