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

/// Cancels a contestant's siblings if it is the first to give a result.
struct claim_win {
  void operator()(worker& self, task_block& ended) const noexcept {
    if (ended.end != task_block::ending::normal || !line->judge->try_claim()) return;
    line->winner = &ended;
    ended.parent->cancel(&self);
  }

  finish_line* line = nullptr;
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
    const auto enter = [&](auto& member) {
      member.on_end.line = &line_;
      fork(self, member);
    };
    std::apply([&](auto&... member) { (enter(member), ...); }, members_);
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
    return outcomes(std::in_place_index<Index>,
                    as_element([&]() -> decltype(auto) { return member.take(); }));
  }

  finish_line line_;
  std::tuple<child<Bound, claim_win>...> members_;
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
