#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <weft/io/io_call.hpp>

namespace weft::detail {

/// An operation that is one `io_call`. As a select arm it waits for readiness and, if it wins,
/// makes the call directly, because a read that a ring holds cannot be taken back.
class io_operation : public selectable {
 public:
  bool start(worker& self) noexcept;
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  WEFT_INLINE std::string describe() const override;

  WEFT_INLINE bool try_now(worker& self) noexcept override;
  WEFT_INLINE bool enlist(worker& self) noexcept override;
  WEFT_INLINE removal delist(worker& self) noexcept override;
  bool confirm(worker& self) noexcept override { return try_now(self); }

 protected:
  /// `verb` is a literal, such as "read from".
  io_operation(descriptor_state& target, const char* verb) noexcept : call_(target), verb_(verb) {
    on_wake = resumption::retry;
  }
  io_operation(io_operation&&) = default;
  ~io_operation() = default;

  /// Aims `call_`. It comes after the last move, so the call may point into the operation.
  virtual void aim() noexcept = 0;

  /// The status of a call that the system took for a success.
  virtual std::int16_t verdict() const noexcept { return 0; }

  io_call call_;

 private:
  bool finish(worker& self) noexcept;

  const char* verb_;
};

class read_operation final : public io_operation {
 public:
  read_operation(descriptor_state& target, std::span<std::byte> buffer) noexcept
      : io_operation(target, "read from"), buffer_(buffer) {}

  std::size_t value() const noexcept { return call_.count(); }

 private:
  void aim() noexcept override {
    const bool socket = call_.target().kind == transport::socket;
    call_.aim(socket ? io_kind::receive : io_kind::read, 0, buffer_.data(), buffer_.size());
  }

  std::span<std::byte> buffer_;
};

/// Waits for one of `events`, an error or a hang-up.
class readiness_operation final : public io_operation {
 public:
  readiness_operation(descriptor_state& target, const char* verb, int events) noexcept
      : io_operation(target, verb), events_(events) {}

  void value() const noexcept {}

 private:
  void aim() noexcept override { call_.aim(io_kind::poll, events_); }

  int events_;
};

/// Waits until somebody else has closed or released a descriptor. The caller keeps `target` alive.
class closed_operation final : public list_operation<closed_operation> {
 public:
  static constexpr bool may_bias = false;

  explicit closed_operation(descriptor_state& target) noexcept : target_(target) {}

  adaptive_lock& lock() noexcept { return target_.lock(); }
  waiter_list& waiters() noexcept { return target_.closers; }
  bool is_ready() const noexcept { return target_.given_back; }
  bool complete(guard& /*held*/) const noexcept { return is_ready(); }
  std::string describe() const override { return "the closing of " + target_.name(); }
  void value() const noexcept {}

 private:
  descriptor_state& target_;
};

/// Closes a descriptor, and waits until its number has been given back. If it is dropped instead,
/// it closes without waiting.
class close_operation final : public operation {
 public:
  static constexpr bool starts_when_cancelled = true;

  /// With no `target` it does nothing.
  explicit close_operation(descriptor_state* target) noexcept;
  close_operation(close_operation&& other) noexcept
      : target_(std::exchange(other.target_, nullptr)) {}
  ~close_operation();

  bool start(worker& self) noexcept;
  bool withdraw(worker& /*self*/) noexcept override { return false; }
  std::string describe() const override { return "close " + target_->name(); }
  void value() const noexcept {}

 private:
  descriptor_state* target_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/io/io_operation.ipp>
#endif
