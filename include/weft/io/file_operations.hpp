#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <weft/io/bytes.hpp>
#include <weft/io/disk_operation.hpp>
#include <weft/io/io_operation.hpp>

namespace weft::detail {

/// Reads or writes at an offset until all is done or the file ends. Once a part has been
/// transferred, a cancel no longer stops it.
class positional_operation : public operation {
 public:
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  WEFT_INLINE std::string describe() const override;

 protected:
  positional_operation(descriptor_state& target, io_kind kind, std::uint64_t offset) noexcept
      : call_(target), offset_(offset), kind_(kind) {
    on_wake = resumption::retry;
  }
  positional_operation(positional_operation&&) = default;
  ~positional_operation() = default;

  /// Implements `start`.
  bool begin(worker& self, std::span<const std::byte> bytes) noexcept;

  std::size_t done_ = 0;

 private:
  bool transfer(worker& self) noexcept;
  bool is_over(worker& self) noexcept;

  io_call call_;
  std::span<const std::byte> bytes_;
  std::uint64_t offset_;
  io_kind kind_;
};

class read_at_operation final : public positional_operation {
 public:
  read_at_operation(descriptor_state& target, std::span<std::byte> buffer,
                    std::uint64_t offset) noexcept
      : positional_operation(target, io_kind::read, offset), buffer_(buffer) {}

  bool start(worker& self) noexcept { return begin(self, buffer_); }
  std::size_t value() const noexcept { return done_; }

 private:
  std::span<std::byte> buffer_;
};

/// `Kept` is what `keep_bytes` gives.
template <class Kept>
class write_at_operation final : public positional_operation {
 public:
  write_at_operation(descriptor_state& target, Kept&& kept, std::uint64_t offset)
      : positional_operation(target, io_kind::write, offset), kept_(std::move(kept)) {}

  bool start(worker& self) noexcept { return begin(self, bytes_to_write(kept_)); }
  void value() const noexcept {}

 private:
  Kept kept_;
};

class sync_call final : public io_operation {
 public:
  explicit sync_call(descriptor_state& target) noexcept : io_operation(target, "sync") {}

  void value() const noexcept {}

 private:
  void aim() noexcept override { call_.aim(io_kind::sync, 0); }
};

/// The wrapper keeps it out of a `select`, which would make the call on a worker.
using sync_operation = final_arm<operation_wrapper<sync_call>>;

/// A `disk_operation` on an open file.
class open_file_operation : public disk_operation {
 public:
  bool start(worker& self) noexcept;
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  std::string describe() const override { return verb_ + (' ' + entry_.target().name()); }

 protected:
  /// `verb` is a literal.
  open_file_operation(descriptor_state& target, const char* verb) noexcept
      : entry_(target), verb_(verb) {
    on_wake = resumption::retry;
  }
  open_file_operation(open_file_operation&&) = default;

  /// Gives 0 or an error number.
  virtual int call_on(int fd) noexcept = 0;

 private:
  WEFT_INLINE int call() noexcept final;

  io_call entry_;  // It only keeps the number from being closed.
  const char* verb_;
};

class size_operation final : public open_file_operation {
 public:
  explicit size_operation(descriptor_state& target) noexcept
      : open_file_operation(target, "get the size of") {}

  std::uint64_t value() const noexcept { return size_; }

 private:
  WEFT_INLINE int call_on(int fd) noexcept override;

  std::uint64_t size_ = 0;
};

class truncate_operation final : public open_file_operation {
 public:
  truncate_operation(descriptor_state& target, std::uint64_t size) noexcept
      : open_file_operation(target, "truncate"), size_(size) {}

  void value() const noexcept {}

 private:
  WEFT_INLINE int call_on(int fd) noexcept override;

  std::uint64_t size_;
};

/// Closing a file can wait for its data to be written. So this is the descriptor's last user, and
/// leaves it from a blocking thread.
class file_close_operation final : public disk_operation {
 public:
  static constexpr bool starts_when_cancelled = true;

  /// With no `target` it does nothing.
  explicit file_close_operation(descriptor_state* target) noexcept;

  bool start(worker& self) noexcept;
  bool withdraw(worker& /*self*/) noexcept override { return false; }
  WEFT_INLINE bool retry(worker& self) noexcept override;
  std::string describe() const override { return close_.describe(); }
  std::int16_t outcome() noexcept { return close_.outcome(); }
  void value() const noexcept {}

 private:
  WEFT_INLINE int call() noexcept override;

  close_operation close_;
  std::optional<io_call> entry_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/io/file_operations.ipp>
#endif
