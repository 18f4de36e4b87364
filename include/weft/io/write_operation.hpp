#pragma once

#include <sys/uio.h>

#include <array>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <vector>
#include <weft/io/bytes.hpp>
#include <weft/io/io_call.hpp>

namespace weft::detail {

/// What a stream does in its write turn. Turns go first come, first served.
class output_operation : public operation {
 public:
  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  WEFT_INLINE bool retry(worker& self) noexcept override;
  WEFT_INLINE std::string describe() const override;

 protected:
  enum class goal : std::uint8_t { all, some, shut_down };

  output_operation(descriptor_state& target, goal wanted) noexcept : call_(target), goal_(wanted) {
    on_wake = resumption::retry;
  }
  output_operation(output_operation&&) = default;
  ~output_operation() = default;

  /// Implements `start`. It uses `pieces` up.
  bool begin(worker& self, std::span<iovec> pieces) noexcept;

  template <class Range>
  static iovec piece_of(Range&& range) {
    const std::span<const std::byte> bytes = bytes_to_write(range);
    return {const_cast<std::byte*>(bytes.data()), bytes.size()};
  }

  std::size_t written_ = 0;

 private:
  void admit(const guard& held) noexcept;
  bool use_turn(worker& self) noexcept;
  bool write_on(worker& self, bool expect_wait) noexcept;
  bool is_done() const noexcept;
  bool advance(std::size_t count) noexcept;
  bool end_turn(worker& self) noexcept;

  io_call call_;
  std::span<iovec> pieces_;
  tear::origin origin_ = 0;
  msghdr message_;
  goal goal_;
  bool queued_ = false;
};

/// `Kept` are what `keep_bytes` gives. With `All` it is `write_all`, and otherwise `write_some`.
template <bool All, class... Kept>
class write_operation final : public output_operation {
 public:
  explicit write_operation(descriptor_state& target, Kept&&... kept)
      : output_operation(target, All ? goal::all : goal::some), kept_(std::move(kept)...) {}

  bool start(worker& self) noexcept {
    std::apply([this](const Kept&... kept) { pieces_ = {piece_of(kept)...}; }, kept_);
    return begin(self, pieces_);
  }

  auto value() const noexcept {
    if constexpr (!All) return written_;
  }

 private:
  std::tuple<Kept...> kept_;
  std::array<iovec, sizeof...(Kept)> pieces_;
};

/// A range of byte ranges that stay where they are while it is walked.
template <class T>
concept range_of_pieces =
    std::ranges::forward_range<T> && byte_range<std::ranges::range_reference_t<T>> &&
    std::ranges::borrowed_range<std::ranges::range_reference_t<T>>;

/// `write_all` of a run-time number of pieces. `Pieces` is a reference, or a temporary to keep.
template <class Pieces>
class gather_operation final : public output_operation {
 public:
  gather_operation(descriptor_state& target, Pieces&& pieces)
      : output_operation(target, goal::all), kept_(std::forward<Pieces>(pieces)) {}

  bool start(worker& self) {
    if constexpr (std::ranges::sized_range<Pieces>) pieces_.reserve(std::ranges::size(kept_));
    for (auto&& each : kept_) pieces_.push_back(piece_of(each));
    return begin(self, pieces_);
  }

  void value() const noexcept {}

 private:
  Pieces kept_;
  std::vector<iovec> pieces_;
};

class shutdown_operation final : public output_operation {
 public:
  explicit shutdown_operation(descriptor_state& target) noexcept
      : output_operation(target, goal::shut_down) {}

  bool start(worker& self) noexcept { return begin(self, {}); }
  void value() const noexcept {}
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/io/write_operation.ipp>
#endif
