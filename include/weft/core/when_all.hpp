#pragma once

#include <ranges>
#include <tuple>
#include <type_traits>
#include <vector>
#include <weft/core/nursery.hpp>
#include <weft/core/result.hpp>

namespace weft {

namespace detail {

template <class T>
using tuple_element_for = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class Bound>
WEFT_HOT tuple_element_for<result_of<Bound>> take_element(child<Bound>& finished) {
  if constexpr (std::is_void_v<result_of<Bound>>) {
    return {};
  } else {
    return finished.take();
  }
}

template <class... Bound>
class all_of final : public nursery {
  using results = std::tuple<tuple_element_for<result_of<Bound>>...>;
  static constexpr std::index_sequence_for<Bound...> indices{};

 public:
  WEFT_HOT explicit all_of(Bound&&... work) : members_(std::move(work)...) {}

  WEFT_HOT bool start(worker& self) noexcept {
    open(self, sizeof...(Bound));
    fork_each(self, indices);
    return sizeof...(Bound) == 0;
  }

  /// In place of `start`, when it is awaited directly. If this gives false, it has set the step.
  WEFT_HOT bool call_children(worker& self) noexcept
    requires(sizeof...(Bound) > 0)
  {
    return call_each(self, std::make_index_sequence<sizeof...(Bound) - 1>{});
  }

  WEFT_HOT results value() {
    rethrow();
    return take_each(indices);
  }

 private:
  template <std::size_t... Index>
  WEFT_HOT void fork_each([[maybe_unused]] worker& self,
                          std::index_sequence<Index...> /*all*/) noexcept {
    (fork(self, std::get<Index>(members_)), ...);
  }

  /// The indices are those of all children but the last.
  template <std::size_t... Index>
  WEFT_HOT bool call_each(worker& self, std::index_sequence<Index...> /*earlier*/) noexcept {
    constexpr std::size_t last = sizeof...(Index);
    task_block& parent = *task;
    open(self, 0);
    adopt(self, std::get<Index>(members_)..., std::get<last>(members_));
    if (!descend(self, parent, nullptr, std::get<0>(members_), std::get<last - Index>(members_)...))
        [[unlikely]] {
      (run_next(self, std::get<Index>(members_)), ..., run_next(self, std::get<last>(members_)));
      self.counters.spawned += last + 1;
      self.next_step = step::park;
      return false;
    }
    family& children = *children_;
    return ((std::get<Index>(members_).call(self) &&
             pass_on<false>(self, children, std::get<Index + 1>(members_))) &&
            ...) &&
           std::get<last>(members_).call(self) && pass_on<true>(self, children, parent);
  }

  template <std::size_t... Index>
  WEFT_HOT results take_each(std::index_sequence<Index...> /*all*/) {
    return results{take_element(std::get<Index>(members_))...};
  }

  std::tuple<child<Bound>...> members_;
};

template <class Bound>
class all_of_range final : public nursery {
  using value_type = result_of<Bound>;

 public:
  template <class Taken, class Range>
  all_of_range(std::type_identity<Taken> /*as*/, Range& range) {
    if constexpr (std::ranges::sized_range<Range>) members_.reserve(std::ranges::size(range));
    for (auto&& work : range) members_.emplace_back(bind_work(static_cast<Taken>(work)));
  }

  bool start(worker& self) noexcept {
    open(self, members_.size());
    for (child<Bound>& member : members_) fork(self, member);
    return members_.empty();
  }

  auto value() {
    rethrow();
    if constexpr (!std::is_void_v<value_type>) {
      std::vector<element_t<value_type>> results;
      results.reserve(members_.size());
      for (child<Bound>& member : members_) results.push_back(member.take());
      return results;
    }
  }

 private:
  std::vector<child<Bound>> members_;
};

/// How `when_all` takes a range's elements. The caller may want its callables again.
template <class Range, class Element = std::ranges::range_reference_t<Range>>
using taken_from =
    std::conditional_t<std::is_lvalue_reference_v<Element> &&
                           (std::is_lvalue_reference_v<Range> || std::ranges::view<Range>) &&
                           std::is_copy_constructible_v<std::remove_reference_t<Element>>,
                       Element, std::remove_reference_t<Element>&&>;

}  // namespace detail

/// Runs each piece of work as a child, in parallel, and gives a tuple of the results, with
/// `std::monostate` for `void`. The first exception cancels the rest, and is rethrown when they
/// have ended. Cancelling it cancels all and waits; results already made are then dropped.
template <class... Work>
  requires(!std::ranges::range<Work> && ...)
[[nodiscard("await it")]] WEFT_HOT auto when_all(Work&&... work) {
  return detail::all_of<detail::bound_t<Work>...>(
      detail::bind_awaited(std::forward<Work>(work))...);
}

/// The same for a range of work, whose elements are moved from, except callables that can be copied
/// and that the caller keeps. Gives a vector in the range's order, or nothing for `void`.
template <std::ranges::input_range Range>
[[nodiscard("await it")]] auto when_all(Range&& range) {
  detail::refuse_unsafe_temporaries<Range>();
  using taken = detail::taken_from<Range>;
  return detail::all_of_range<detail::bound_t<taken>>(std::type_identity<taken>{}, range);
}

}  // namespace weft
