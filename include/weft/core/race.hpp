#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <weft/core/nursery.hpp>
#include <weft/core/result.hpp>
#include <weft/core/selectable.hpp>

namespace weft {

namespace detail {

/// What the contestants of one race share. As the arms of a select do, they claim the parent task.
struct finish_line {
  task_block* judge = nullptr;
  const task_block* winner = nullptr;
};

/// A child that cancels its siblings if it is the first to give a result.
template <class Bound>
class contestant final : public task_block {
 public:
  explicit contestant(Bound&& entry) { work_.emplace(std::move(entry)); }
  /// Only before it starts.
  contestant(contestant&& other) noexcept(std::is_nothrow_move_constructible_v<Bound>)
      : work_(std::move(other.work_)) {}

  task_block& entered_in(finish_line& line) noexcept {
    line_ = &line;
    return *this;
  }

  void start() noexcept override { start_work(*this, *work_, result_); }

  void finish(worker& self) noexcept override {
    if (end == ending::normal && line_->judge->try_claim()) {
      line_->winner = this;
      parent->cancel(&self);
    }
    work_.reset();
    if (end == ending::failed) error.~exception_ptr();  // The family has it.
    parent->leave(self, *this);
  }

  element_t<result_of<Bound>> take() {
    return as_element([this]() -> decltype(auto) { return result_.take(); });
  }

 private:
  finish_line* line_ = nullptr;
  slot<Bound> work_;
  [[no_unique_address]] slot<result_of<Bound>> result_;
};

template <class... Bound>
class race_operation final : public nursery {
  using outcomes = std::variant<element_t<result_of<Bound>>...>;

 public:
  explicit race_operation(Bound&&... work) : members_(std::move(work)...) {}

  bool start(worker& self) noexcept {
    open(self, sizeof...(Bound));
    line_.judge = task;
    task->claimed.store(false, std::memory_order_relaxed);  // Queueing the children publishes it.
    std::apply([&](auto&... member) { (fork(self, member.entered_in(line_)), ...); }, members_);
    return false;
  }

  std::string describe() const override { return "a race"; }

  std::int16_t outcome() noexcept { return line_.winner != nullptr ? 0 : nursery::outcome(); }

  outcomes value() {
    // The winner's arguments die before it claims the win, which a loser may notice first.
    if (line_.winner == nullptr || !children_->error_is_consequence()) rethrow();
    return value_from<0>();
  }

 private:
  template <std::size_t Index>
  outcomes value_from() {
    auto& member = std::get<Index>(members_);
    if constexpr (Index + 1 < sizeof...(Bound)) {
      if (line_.winner != &member) return value_from<Index + 1>();
    }
    return outcomes(std::in_place_index<Index>, member.take());
  }

  finish_line line_;
  std::tuple<contestant<Bound>...> members_;
};

class sleep_operation;

template <class Inner>
Inner wrapped_by(const operation_wrapper<Inner>& wrapper);

/// Whether this is a select arm, bare or wrapped, whose effect a lost race would drop.
template <class Work>
consteval bool is_lossy_arm() {
  if constexpr (requires(Work& work) { wrapped_by(work); }) {
    return is_lossy_arm<decltype(wrapped_by(std::declval<Work&>()))>();
  } else {
    return std::derived_from<Work, selectable> && !std::same_as<Work, final_arm<sleep_operation>>;
  }
}

}  // namespace detail

/// Runs each piece of work as a child. The first to end wins, and the rest are cancelled and waited
/// for. Gives a `std::variant` whose index is the winner's, with `std::monostate` for `void`.
///
/// A loser's result is dropped, which is why receives, reads and their kin belong in `select`; a
/// `sleep` may run against tasks. An exception is rethrown, even a loser's. Cancelling the race
/// cancels all and waits; if one of them still gives a result, it has won.
template <class... Work>
[[nodiscard("await it")]] auto race(Work&&... work) {
  using namespace detail;
  static_assert(sizeof...(Work) > 0, "weft: a race needs a task");
  static_assert(!(is_lossy_arm<std::remove_cvref_t<Work>>() || ...) &&
                    !(std::derived_from<std::remove_cvref_t<Work>, selectable> && ...),
                "weft: race is for tasks, and drops a loser's result. For operations such as recv, "
                "send, read and sleep use select(), whose losing arms have no effect. To race "
                "one against a task all the same, wrap it: [&] { return signals.next(); }");
  return race_operation<bound_t<Work>...>(bind_awaited(std::forward<Work>(work))...);
}

}  // namespace weft
