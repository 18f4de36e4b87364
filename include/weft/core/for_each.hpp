#pragma once

// Up to `limit` lanes each run one item after another, and fetch the next for themselves.
//
// Rejected: one task that spawns a child for each item. Every free worker would wait for that task,
// which is apt to be queued behind a long item.

#include <concepts>
#include <cstddef>
#include <functional>
#include <mutex>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <weft/core/scope.hpp>
#include <weft/core/yield.hpp>

namespace weft {

namespace detail {

/// Turns a range's items into work, one at a time, for any task. `Range` is a reference if the
/// range is borrowed.
template <class Range, class Function>
class item_source : immovable {
  using reference = std::ranges::range_reference_t<Range>;
  using parameter = parameter_t<Function, 0>;

  static constexpr bool stays_put =
      std::is_lvalue_reference_v<reference> && std::ranges::forward_range<Range>;
  // A reference parameter of another type would bind to a temporary that the task outlives.
  static constexpr bool binds_directly =
      !std::is_reference_v<parameter> ||
      std::is_convertible_v<std::add_pointer_t<reference>, std::add_pointer_t<parameter>>;
  static constexpr bool lends = stays_put && binds_directly && std::invocable<Function&, reference>;
  static constexpr bool owns_items =
      stays_put && std::is_object_v<Range> && !std::ranges::view<Range>;

  static decltype(auto) argument_from(reference&& item) noexcept {
    if constexpr (lends) {
      return std::reference_wrapper<std::remove_reference_t<reference>>(item);
    } else if constexpr (owns_items) {
      return std::move(item);
    } else {
      return std::forward<reference>(item);
    }
  }
  using argument = decltype(argument_from(std::declval<reference>()));

 public:
  using work = call_work<std::reference_wrapper<Function>, kept_argument<argument, parameter>>;

  item_source(Range& range, Function& function)
      : function_(function), position_(std::ranges::begin(range)), end_(std::ranges::end(range)) {}

  /// False at the end. Throws `cancelled` rather than take an item that would not be run.
  bool fetch(slot<work>& next) {
    next.reset();
    const std::lock_guard held(mutex_);            // Not an adaptive lock: iterators are user code.
    if (std::exchange(over_, true)) return false;  // It stays set if anything below throws.
    if (std::exchange(begun_, true)) ++position_;
    if (position_ == end_) return false;
    if (current_task()->is_cancelled()) throw_cancelled();
    next.emplace(std::in_place, function_, argument_from(*position_));
    over_ = false;
    return true;
  }

 private:
  Function& function_;
  std::mutex mutex_;
  std::ranges::iterator_t<Range> position_;
  std::ranges::sentinel_t<Range> end_;
  bool begun_ = false;
  bool over_ = false;
};

/// The body of the scope that `for_each` is.
template <class Range, class Function>
class item_lanes {
  using source = item_source<Range, Function>;
  using item = slot<typename source::work>;

 public:
  template <class Given>
  item_lanes(Range&& range, std::size_t limit, Given&& function)
      : range_(std::forward<Range>(range)),
        limit_(limit),
        function_(std::forward<Given>(function)) {}

  task<> operator()(scope& lanes) {
    source& items = items_.emplace(range_, function_);
    item first;
    for (std::size_t count = 0; count < limit_ && items.fetch(first); ++count) {
      if (count > 0) co_await checkpoint();
      lanes.spawn(lane(items, std::move(first)));
    }
  }

 private:
  static task<> lane(source& items, item current) {
    do {
      static_cast<void>(co_await (*current)());
    } while (items.fetch(current));
  }

  Range range_;
  std::size_t limit_;
  Function function_;
  slot<source> items_;
};

template <class Range, class Function>
auto make_lanes(Range&& range, std::size_t limit, Function&& function) {
  static_assert(std::ranges::input_range<Range>, "weft: for_each takes a range first");
  return item_lanes<Range, std::decay_t<Function>>(std::forward<Range>(range), limit,
                                                   std::forward<Function>(function));
}

}  // namespace detail

/// Runs the task `function(item)` for each item, at most `limit` at a time and in parallel, with
/// memory that follows `limit` and not the range's length. Results are dropped. The first exception
/// cancels the rest and is rethrown, and cancelling it cancels them and waits; no more items start.
/// Throws `std::invalid_argument` if `limit` is below 1.
///
/// An lvalue range is borrowed. `function` may take the item by value or by reference, which is to
/// the element itself if the range stores it, and otherwise to a copy that outlives the call.
/// All calls share the one `function`.
template <class Range, std::integral Limit, class Function>
[[nodiscard("await it")]] auto for_each(Range&& range, Limit limit, Function&& function) {
  using namespace detail;
  refuse_unsafe_temporaries<Range, Function>();
  if (limit < 1) throw std::invalid_argument("weft: the limit of for_each must be above zero");
  return with_scope(make_lanes(unwrap(std::forward<Range>(range)), static_cast<std::size_t>(limit),
                               unwrap(std::forward<Function>(function))));
}

}  // namespace weft
