#pragma once

#include <type_traits>
#include <utility>
#include <weft/sim/simulation.hpp>

namespace weft {

/// As `run`, but on the calling thread alone, with virtual time, an in-memory network and a seeded
/// choice at every scheduling point. The same options give the same run.
///
/// It gives the work's result or rethrows its exception, once all other tasks have been cancelled
/// and have ended. It throws `sim_deadlock` if no task can go on, and `sim_failure` for an
/// exception that nobody observed. On a worker or in a simulation it throws `std::logic_error`.
template <class... Work>
decltype(auto) simulate(const sim_options& chosen, Work&&... work) {
  detail::simulation world(chosen);
  auto handle = world.executor().spawn(std::forward<Work>(work)...);
  world.run([&] { return handle.done(); });
  return handle.get();
}

/// The same with the default options.
template <class Work, class... Args>
  requires(!std::is_same_v<std::remove_cvref_t<Work>, sim_options>)
decltype(auto) simulate(Work&& work, Args&&... args) {
  return weft::simulate(sim_options{}, std::forward<Work>(work), std::forward<Args>(args)...);
}

}  // namespace weft
