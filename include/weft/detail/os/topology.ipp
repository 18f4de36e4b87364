#pragma once

#include <glob.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/os/topology.hpp>

namespace weft::detail {

/// A kernel file's text; empty if there is none.
WEFT_COLD WEFT_INLINE std::string read_kernel_file(const std::string& path) {
  std::string text(8192, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

WEFT_COLD WEFT_INLINE std::vector<unsigned> allowed_cpus() {
  cpu_set_t set;
  checked(::sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  return cpus;
}

WEFT_COLD WEFT_INLINE std::vector<cpu_place> locate_cpus(std::span<const unsigned> cpus,
                                                         const std::string& root) {
  std::vector<cpu_place> places;
  for (const unsigned cpu : cpus) {
    cpu_place place{cpu};
    const std::string folder = format("{}/sys/devices/system/cpu/cpu{}", {root, cpu});
    for (int index = 3; index >= 2 && place.cache < 0; --index) {
      const auto sharers =
          read_kernel_file(format("{}/cache/index{}/shared_cpu_list", {folder, index}));
      if (!sharers.empty())
        place.cache = static_cast<int>(std::strtol(sharers.c_str(), nullptr, 10));
    }
    glob_t nodes{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only tilde expansion is unsafe.
    if (::glob((folder + "/node[0-9]*").c_str(), 0, nullptr, &nodes) == 0)
      place.node =
          static_cast<int>(std::strtol(std::strrchr(*nodes.gl_pathv, 'e') + 1, nullptr, 10));
    ::globfree(&nodes);
    places.push_back(place);
  }
  return places;
}

/// The quota that one cgroup folder sets. "max" and -1 mean none.
WEFT_COLD WEFT_INLINE std::optional<double> quota_in(const std::string& folder) {
  std::string text = read_kernel_file(folder + "/cpu.max");
  if (text.empty())
    text = read_kernel_file(folder + "/cpu.cfs_quota_us") + " " +
           read_kernel_file(folder + "/cpu.cfs_period_us");
  char* rest = nullptr;
  const double quota = std::strtod(text.c_str(), &rest);
  const double period = std::strtod(rest, nullptr);
  if (quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

WEFT_COLD WEFT_INLINE std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  const std::string memberships = read_kernel_file(root + "/proc/self/cgroup");
  for (std::string_view rest = memberships; !rest.empty();) {
    // Each line is "id:controllers:path"; v2 names no controllers.
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const std::size_t first = line.find(':');
    const std::size_t last = line.find(':', first + 1);
    if (last == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, last - first - 1);
    const bool v2 = controllers.empty();
    if (!v2 && format(",{},", {controllers}).find(",cpu,") == std::string::npos) continue;

    // A container sees its own cgroup at the mount point, whatever the path says.
    for (std::string_view path = line.substr(last + 1);; path = path.substr(0, path.rfind('/'))) {
      auto quota = quota_in(format("{}/sys/fs/cgroup/{}{}", {root, controllers, path}));
      if (!quota && !v2) quota = quota_in(format("{}/sys/fs/cgroup/cpu{}", {root, path}));
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (path.find('/') == std::string_view::npos) break;
    }
  }
  return tightest;
}

WEFT_COLD WEFT_INLINE unsigned usable_cpus(std::size_t cpus, const std::string& root) {
  const auto all = static_cast<double>(cpus);
  const double usable = std::min(all, cpu_quota(root).value_or(all));
  const auto whole = static_cast<unsigned>(usable);
  return whole < usable ? whole + 1 : whole;
}

WEFT_COLD WEFT_INLINE std::vector<unsigned> nearest_first(std::span<const cpu_place> places,
                                                          unsigned self) {
  const auto distance = [&](const cpu_place& other) {
    if (other.node != places[self].node) return 2;
    return other.cache != places[self].cache ? 1 : 0;
  };
  std::vector<unsigned> order;
  for (int wanted = 0; wanted <= 2; ++wanted) {
    // Starting after `self` spreads thieves over their victims.
    for (std::size_t offset = 1; offset < places.size(); ++offset) {
      const auto other = static_cast<unsigned>((self + offset) % places.size());
      if (distance(places[other]) == wanted) order.push_back(other);
    }
  }
  return order;
}

}  // namespace weft::detail
