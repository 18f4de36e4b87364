#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <ranges>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>
#include <weft/core/result.hpp>
#include <weft/core/selection.hpp>

namespace weft {

/// The arm of a select that happens if no other is ready.
inline constexpr struct otherwise_t {
  void value() const noexcept {}
} otherwise;

/// What `select_range` gives: which arm happened, and its result.
template <class T>
struct selected {
  std::size_t index;  ///< The arm's position in the range.
  T value;            ///< `std::monostate` for an arm that gives nothing.
};

namespace detail {

template <class Arm>
struct conditional_arm {
  conditional_arm(bool condition, Arm&& inner) : enabled(condition), arm(std::move(inner)) {}
  decltype(auto) value() { return arm.value(); }

  bool enabled;
  Arm arm;
};

template <class T>
inline constexpr bool is_arm = std::derived_from<T, selectable> || std::same_as<T, otherwise_t>;
template <class T>
inline constexpr bool is_arm<conditional_arm<T>> = is_arm<T>;

template <class... Arms>
consteval bool check_arms() {
  static_assert((is_arm<Arms> && ...),
                "weft: this is not a select arm. Arms are operations that can lose without any "
                "effect, such as recv, send, sleep, read and accept. For a task use race(), or "
                "spawn it and select on handle.finished()");
  return (is_arm<Arms> && ...);
}

/// What the selection sees of an arm: null if it is disabled or `otherwise`.
template <class Arm>
WEFT_HOT auto live_arm(Arm& arm) noexcept {
  if constexpr (std::derived_from<Arm, selectable>) {
    return &arm;
  } else if constexpr (std::same_as<Arm, otherwise_t>) {
    return static_cast<selectable*>(nullptr);
  } else {
    return arm.enabled ? live_arm(arm.arm) : nullptr;
  }
}

template <class Arm>
WEFT_HOT bool is_fallback(const Arm& arm) noexcept {
  if constexpr (requires { arm.enabled; }) return arm.enabled && is_fallback(arm.arm);
  return std::same_as<Arm, otherwise_t>;
}

template <class Arm>
WEFT_HOT auto value_of_arm(Arm& arm) {
  return as_element([&]() -> decltype(auto) { return arm.value(); });
}

template <bool Fair, class... Arms>
class select_operation final : public selection {
  using outcomes = std::variant<element_t<value_of<Arms>>...>;
  using first_arm = std::tuple_element_t<0, std::tuple<Arms...>>;

  /// Arms of one type lie in an array. A random one then needs no branch, which no CPU can predict.
  static constexpr bool alike =
      Fair && std::derived_from<first_arm, selectable> && (std::same_as<Arms, first_arm> && ...);

 public:
  template <class... Given>
  WEFT_HOT explicit select_operation(std::in_place_t /*tag*/, Given&&... arms)
      : selection(Fair), arms_{std::forward<Given>(arms)...} {}

  /// A select over busy channels mostly ends with no list of arms and no virtual call.
  WEFT_HOT bool start(worker& self) {
    const std::uint32_t first = Fair ? self.random.below(sizeof...(Arms)) : 0;
    if constexpr (alike) {
      return try_arm(self, arms_[first]) || try_others(self, first);
    } else {
      return try_first<0>(self, first) || try_others(self, first);
    }
  }

  WEFT_HOT outcomes value() {
    if constexpr (alike) {
      auto* won = static_cast<first_arm*>(winner());
      return tagged<0>(static_cast<std::size_t>(won - arms_.data()), value_of_arm(*won));
    } else {
      return value_from<0>(winner());
    }
  }

 private:
  /// A biased select tries all of its arms first, and a fair one only the one that it has drawn.
  static constexpr bool comes_first(std::size_t index, std::size_t drawn) noexcept {
    return !Fair || index == drawn;
  }

  template <std::size_t Index>
  WEFT_HOT bool try_first(worker& self, std::uint32_t drawn) {
    auto* live = live_arm(std::get<Index>(arms_));
    if (comes_first(Index, drawn) && live != nullptr && try_arm(self, *live)) return true;
    if constexpr (Index + 1 < sizeof...(Arms)) return try_first<Index + 1>(self, drawn);
    return false;
  }

  bool try_others(worker& self, std::uint32_t drawn) {
    std::size_t index = 0;
    std::size_t count = 0;
    std::size_t tried = 0;
    bool may_pass = false;
    const auto add = [&](auto& arm) {
      const bool was_tried = comes_first(index++, drawn);
      may_pass = may_pass || is_fallback(arm);
      if (live_arm(arm) == nullptr) return;
      order_[count++] = live_arm(arm);
      if (was_tried) std::swap(order_[tried++], order_[count - 1]);
    };
    std::apply([&](auto&... arm) { (add(arm), ...); }, arms_);
    return begin(self, {order_.data(), count}, may_pass, tried);
  }

  template <std::size_t Index>
  WEFT_HOT outcomes value_from(selectable* won) {
    auto& arm = std::get<Index>(arms_);
    if constexpr (Index + 1 < sizeof...(Arms)) {
      if (won != nullptr ? won != live_arm(arm) : !is_fallback(arm))
        return value_from<Index + 1>(won);
    }
    return outcomes(std::in_place_index<Index>, value_of_arm(arm));
  }

  template <std::size_t Index, class Value>
  WEFT_HOT static outcomes tagged(std::size_t index, Value&& value) {
    if constexpr (Index + 1 < sizeof...(Arms)) {
      if (index != Index) return tagged<Index + 1>(index, std::forward<Value>(value));
    }
    return outcomes(std::in_place_index<Index>, std::forward<Value>(value));
  }

  std::conditional_t<alike, std::array<first_arm, sizeof...(Arms)>, std::tuple<Arms...>> arms_;
  std::array<selectable*, sizeof...(Arms)> order_;
};

template <class Arm>
class select_range_operation final : public selection {
 public:
  explicit select_range_operation(std::vector<Arm> arms)
      : selection(true), arms_(std::move(arms)) {}

  bool start(worker& self) {
    order_.reserve(arms_.size());
    for (Arm& arm : arms_)
      if (selectable* live = live_arm(arm)) order_.push_back(live);
    return begin(self, order_, false);
  }

  selected<element_t<value_of<Arm>>> value() {
    std::size_t index = 0;
    for (const selectable* won = winner(); live_arm(arms_[index]) != won;) ++index;
    return {index, value_of_arm(arms_[index])};
  }

 private:
  std::vector<Arm> arms_;
  std::vector<selectable*> order_;
};

template <bool Fair, class... Arms>
WEFT_HOT auto make_select(Arms&&... arms) {
  static_assert(sizeof...(Arms) > 0, "weft: a select needs an arm");
  if constexpr (check_arms<std::decay_t<Arms>...>()) {
    return select_operation<Fair, std::decay_t<Arms>...>(std::in_place,
                                                         std::forward<Arms>(arms)...);
  } else {
    // Spares the reader further errors.
    return select_operation<Fair, otherwise_t>(std::in_place, otherwise);
  }
}

}  // namespace detail

/// Waits until an arm can happen, makes exactly that one happen, and gives a `std::variant` whose
/// index is the arm's. The others have no effect. If that arm fails, so does the select. Among
/// ready arms the choice is random. When it is cancelled, no arm has happened.
template <class... Arms>
[[nodiscard("await it")]] WEFT_HOT auto select(Arms&&... arms) {
  return detail::make_select<true>(std::forward<Arms>(arms)...);
}

/// The same, but the first ready arm wins.
template <class... Arms>
[[nodiscard("await it")]] WEFT_HOT auto select_biased(Arms&&... arms) {
  return detail::make_select<false>(std::forward<Arms>(arms)...);
}

/// `select` over a range of arms of one type, which are moved from. Gives a `selected`, in time
/// linear in their number. Throws `std::logic_error` for an empty range.
template <std::ranges::input_range Range>
[[nodiscard("await it")]] auto select_range(Range&& range) {
  using arm = std::ranges::range_value_t<Range>;
  static_assert(detail::check_arms<arm>() && !std::same_as<arm, otherwise_t>);
  std::vector<arm> arms;
  if constexpr (std::ranges::sized_range<Range>) arms.reserve(std::ranges::size(range));
  for (auto&& each : range) arms.push_back(std::move(each));
  if (arms.empty()) detail::misuse("select_range was given no arms, and would wait for ever");
  return detail::select_range_operation<arm>(std::move(arms));
}

/// An arm that takes part only if `condition` holds.
template <class Arm>
[[nodiscard("pass it to select")]] auto when(bool condition, Arm arm) {
  return detail::conditional_arm<Arm>(condition, std::move(arm));
}

}  // namespace weft
