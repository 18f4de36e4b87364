#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// Where a CPU sits. CPUs that share a last-level cache or a NUMA node have the same number for it.
struct cpu_place {
  unsigned cpu = 0;
  int cache = -1;
  int node = -1;
};

/// The CPUs in the calling thread's affinity mask.
std::vector<unsigned> allowed_cpus();

/// Looks `cpus` up in sysfs. Here and below, `root` is put before every path.
std::vector<cpu_place> locate_cpus(std::span<const unsigned> cpus, const std::string& root = "");

/// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, in CPUs.
std::optional<double> cpu_quota(const std::string& root = "");

/// How many threads can run at once on `cpus` CPUs under the quota, rounded up.
unsigned usable_cpus(std::size_t cpus, const std::string& root = "");

/// The indices of all places but `self`: those that share its cache, then its node, then the rest.
std::vector<unsigned> nearest_first(std::span<const cpu_place> places, unsigned self);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/detail/os/topology.ipp>
#endif
