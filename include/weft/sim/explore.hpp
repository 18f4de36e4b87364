#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <weft/sim/simulate.hpp>

namespace weft {

namespace detail {

/// Calls `body`, or simulates it if it is work. False if that gave `false`.
template <class Body, class... Args>
bool passes(const sim_options& chosen, Body& body, const Args&... args) {
  const auto call = [&]() -> decltype(auto) {
    if constexpr (task_like<std::invoke_result_t<Body&, const Args&...>>) {
      // Lent as work's arguments are, so that the result of a conversion lasts as long as the task.
      return weft::simulate(chosen, std::ref(body), std::reference_wrapper<const Args>(args)...);
    } else {
      return std::invoke(body, args...);
    }
  };
  if constexpr (std::is_same_v<decltype(call()), bool>) {
    return call();
  } else {
    call();
    return true;
  }
}

/// Makes `seed` the default, and names it in whatever `attempt` throws.
inline void try_seed(std::uint64_t seed, const std::function<bool()>& attempt) {
  struct restore {
    std::optional<std::uint64_t> outer;
    ~restore() { explored_seed = outer; }
  } const restored{std::exchange(explored_seed, seed)};
  try {
    if (attempt()) return;
  } catch (const sim_failure& failure) {
    if (failure.seed() == seed) throw;
    throw sim_failure(seed, failure.what(), std::current_exception());
  } catch (...) {
    throw sim_failure(seed, describe_exception(std::current_exception()), std::current_exception());
  }
  throw sim_failure(seed, "the run gave false");
}

}  // namespace detail

/// Tries `runs` seeds, counting up from `chosen.seed`, or only `WEFT_SEED` if that is set. It stops
/// at the first run that throws or gives `false`, and throws a `sim_failure` that names the seed.
///
/// `body` takes `args`; without any, it may take the seed or the run's `sim_options`. If it returns
/// a task, that is simulated. Otherwise it calls `simulate` itself.
template <std::integral Count, class Body, class... Args>
void explore(Count runs, sim_options chosen, Body&& body, const Args&... args) {
  if (runs <= 0) throw std::invalid_argument("weft: explore needs at least one run");
  if (const auto replayed = detail::replayed_seed()) {
    chosen.seed = *replayed;
    runs = 1;
  }
  const auto attempt = [&] {
    if constexpr (sizeof...(Args) > 0 || std::invocable<Body&>) {
      return detail::passes(chosen, body, args...);
    } else if constexpr (std::invocable<Body&, const std::uint64_t&>) {
      return detail::passes(chosen, body, chosen.seed);
    } else {
      static_assert(std::invocable<Body&, const sim_options&>,
                    "weft: explore takes a callable of nothing, of the seed or of sim_options. A "
                    "task runs only once, so pass the function that makes it");
      return detail::passes(chosen, body, chosen);
    }
  };
  for (; runs > 0; --runs, ++chosen.seed) detail::try_seed(chosen.seed, attempt);
}

/// The same with the default options.
template <std::integral Count, class Body, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<Body>, sim_options>)
void explore(Count runs, Body&& body, const Args&... args) {
  weft::explore(runs, sim_options{}, body, args...);
}

}  // namespace weft
