#pragma once

// How a buffered reader or writer, which is no template, drives a stream of any type.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>
#include <weft/core/nursery.hpp>
#include <weft/core/selectable.hpp>

namespace weft::detail {

/// Holds one read or one write of a stream at a time.
class stream_link : immovable {
 public:
  virtual ~stream_link() = default;

  /// Replaces `current` with a new operation on `bytes`.
  virtual void make(std::span<std::byte> bytes) = 0;

  /// These three are `current`'s. A write's value is 0.
  virtual bool start(worker& self) = 0;
  virtual std::int16_t outcome() noexcept = 0;
  virtual std::size_t value() = 0;

  /// Describes an operation on the stream as it is now, which need not be the one `current` used.
  virtual std::string describe_afresh() = 0;

  /// The stream's, if it has that; for the latest write alone, if it can tell.
  virtual std::optional<std::size_t> resume_writes() = 0;

  operation* current = nullptr;  // It stays after its end, to name the stream in an error.
  selectable* arm = nullptr;     // The same, if it can be a select arm.
  bool busy = false;             // Whether a task waits on it.
  bool met_tear = false;         // Whether it failed with `errc::torn_write`.
};

template <class Stream, bool Writes>
class link_to final : public stream_link {
  static auto operation_on(Stream& stream, std::span<std::byte> bytes) {
    if constexpr (Writes) {
      return to_operation(stream.write_all(std::span<const std::byte>(bytes)));
    } else {
      return to_operation(stream.read(bytes));
    }
  }
  using held = decltype(operation_on(std::declval<Stream&>(), {}));

  /// Clang warns if an operation that is not final is destroyed through a pointer.
  struct holder {
    holder(Stream& stream, std::span<std::byte> bytes) : made(operation_on(stream, bytes)) {}
    held made;
  };

 public:
  explicit link_to(Stream& stream) noexcept : stream_(stream) {}

  void make(std::span<std::byte> bytes) override {
    current = arm = nullptr;
    met_tear = false;
    held_.reset();
    bytes_ = bytes;
    current = &held_.emplace(stream_, bytes).made;
    if constexpr (std::derived_from<held, selectable>) arm = &held_->made;
  }

  bool start(worker& self) override { return held_->made.start(self); }

  std::int16_t outcome() noexcept override {
    const std::int16_t ended = held_->made.outcome();
    met_tear = ended == status_of(errc::torn_write);
    return ended;
  }

  std::size_t value() override {
    if constexpr (Writes) {
      try {
        static_cast<void>(held_->made.value());
      } catch (const std::system_error& error) {
        met_tear = error.code() == errc::torn_write;
        throw;
      }
      return 0;
    } else {
      return held_->made.value();
    }
  }

  std::string describe_afresh() override {
    std::byte unused[1];
    return operation_on(stream_, unused).describe();
  }

  std::optional<std::size_t> resume_writes() override {
    if constexpr (Writes && requires { stream_.resume_writes(bytes_); }) {
      return stream_.resume_writes(bytes_);
    } else if constexpr (Writes && requires { stream_.resume_writes(); }) {
      return stream_.resume_writes();
    } else {
      return std::nullopt;
    }
  }

 private:
  Stream& stream_;
  std::span<const std::byte> bytes_;  // Of the latest operation. They may be gone.
  slot<holder> held_;
};

/// An operation that goes through a link, as often as it needs. `Base` is `operation` or
/// `selectable`.
template <class Base>
class linked_operation : public Base {
 public:
  static constexpr bool has_alarm = true;

  bool start(worker& self) {
    refuse_overlap();
    link_.busy = !proceed(self);
    return !link_.busy;
  }

  bool retry(worker& self) noexcept override {
    if (!link_.current->retry(self)) return false;
    link_.busy = false;
    try {
      link_.busy = absorb(link_.outcome()) && !proceed(self);
    } catch (...) {
      error_ = std::current_exception();
    }
    return !link_.busy;
  }

  bool withdraw(worker& self) noexcept override {
    const timer* its_own = link_.current->alarm();
    if (its_own == nullptr || !its_own->fired) interrupted_ = true;
    if (!link_.current->abort(self)) return false;
    link_.busy = false;
    failure_ = link_.outcome();  // The stream may have a timeout of its own.
    return true;
  }

  timer* alarm() noexcept override { return link_.current->alarm(); }
  family* children() noexcept override { return link_.current->children(); }
  std::int16_t outcome() noexcept { return failure_ != 0 ? failure_ : this->status; }

  std::string describe() const override {
    // These can come from buffered bytes alone, when the stream has since been replaced.
    if (this->status == status_of(errc::too_long) ||
        this->status == status_of(errc::unexpected_end))
      return action_ + (": " + link_.describe_afresh());
    return link_.current != nullptr ? action_ + (": " + link_.current->describe()) : action_;
  }

 protected:
  /// `action` is a literal.
  linked_operation(stream_link& link, const char* action) noexcept : link_(link), action_(action) {}
  linked_operation(linked_operation&&) = default;
  ~linked_operation() = default;

  /// The bytes for the stream's next operation, or a null span if this one is over.
  virtual std::span<std::byte> next_step() = 0;
  /// Takes the value of the stream's operation.
  virtual void step_done(std::size_t count) noexcept = 0;

  void refuse_overlap() const {
    if (link_.busy) misuse(overlap);
  }

  /// False if it is over instead.
  bool make_next() {
    const std::span<std::byte> bytes = next_step();
    if (bytes.data() == nullptr) return false;
    link_.make(bytes);
    link_.current->task = this->task;
    link_.current->on_wake = resumption::retry;
    return true;
  }

  /// Steps that end at once could go on for ever, as when a TLS peer sends only empty records.
  /// With the budget emptied, a socket's next read goes through the reactor, and so gives way.
  static void spend_on_step(worker& self) noexcept {
    if (self.budget.left() > 0 && self.spend(self.lock)) self.budget.set(0);
  }

  /// Ends the stream's operation. False if it failed.
  bool absorb(std::int16_t ended) {
    this->status = ended;
    if (ended == 0) step_done(link_.value());
    return ended == 0;
  }

  /// The first step of `value`.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  static constexpr const char* overlap =
      "a buffered reader or writer serves one operation at a time";

  stream_link& link_;

 private:
  bool proceed(worker& self) {
    for (bool again = false; make_next(); again = true) {
      if (interrupted_) {
        this->status = wait::aborted;
        break;
      }
      if (again) spend_on_step(self);
      if (!link_.start(self)) return false;
      if (!absorb(link_.outcome())) break;
    }
    return true;
  }

  const char* action_;
  std::exception_ptr error_;
  std::int16_t failure_ = 0;
  bool interrupted_ = false;  // No further step starts, since each might beat its cancel.
};

}  // namespace weft::detail
