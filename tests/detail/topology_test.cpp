#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/os/topology.hpp>

#include "support/test.hpp"

using namespace weft::detail;

namespace {

/// A folder that stands in for the root of the file system.
struct mock_root : immovable {
  ~mock_root() { std::filesystem::remove_all(path); }

  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = path + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  void set_v1_quota(const std::string& folder, const std::string& quota) const {
    write("/sys/fs/cgroup/" + folder + "/cpu.cfs_quota_us", quota);
    write("/sys/fs/cgroup/" + folder + "/cpu.cfs_period_us", "100000");
  }

  const std::string path =
      std::filesystem::temp_directory_path() / ("weft-topology-" + std::to_string(::getpid()));
};

}  // namespace

TEST_CASE("the tightest cgroup v2 quota among the ancestors counts, rounded up") {
  const mock_root root;
  CHECK(usable_cpus(64, root.path) == 64);
  root.write("/proc/self/cgroup", "0::/pods/web:1/app");
  root.write("/sys/fs/cgroup/pods/web:1/app/cpu.max", "max 100000");
  CHECK(!cpu_quota(root.path));
  root.write("/sys/fs/cgroup/pods/cpu.max", "400000 100000");
  CHECK(usable_cpus(64, root.path) == 4);
  root.write("/sys/fs/cgroup/pods/web:1/cpu.max", "75000 50000");
  CHECK(cpu_quota(root.path) == 1.5);
  CHECK(usable_cpus(64, root.path) == 2);
  CHECK(usable_cpus(1, root.path) == 1);
  root.write("/sys/fs/cgroup/cpu.max", "1000 100000");
  CHECK(usable_cpus(64, root.path) == 1);
}

TEST_CASE("a cgroup v1 quota is read from the cpu controller alone") {
  const mock_root root;
  root.write("/proc/self/cgroup",
             "5:cpuset:/job\n4:cpu,cpuacct:/job\n1:name=systemd:/job\n0::/job");
  root.set_v1_quota("cpuset/job", "100000");
  root.set_v1_quota("cpu,cpuacct/job", "-1");
  CHECK(!cpu_quota(root.path));
  root.set_v1_quota("cpu,cpuacct/job", "150000");
  CHECK(usable_cpus(64, root.path) == 2);
}

TEST_CASE("a container's quota is found at the mount point, whatever the host calls it") {
  const mock_root root;
  root.write("/proc/self/cgroup", "3:cpuacct,cpu:/docker/0123");
  root.set_v1_quota(GENERATE("cpuacct,cpu", "cpu"), "250000");
  CHECK(usable_cpus(64, root.path) == 3);
}

TEST_CASE("cgroup files that make no sense set no quota") {
  const mock_root root;
  root.write("/proc/self/cgroup", "\nnonsense\n:\n0::/");
  root.write("/sys/fs/cgroup/cpu.max", GENERATE("", "max", "5000", "5000 0", "0 100", "nan nan"));
  CHECK(usable_cpus(8, root.path) == 8);
}

TEST_CASE("CPUs are located by their last-level cache and their node") {
  const mock_root root;
  const std::string cpu = "/sys/devices/system/cpu/cpu";
  root.write(cpu + "5/cache/index2/shared_cpu_list", "5");
  root.write(cpu + "5/cache/index3/shared_cpu_list", "4-7,36-39");
  root.write(cpu + "5/node12/cpulist", "0-7");
  root.write(cpu + "9/cache/index2/shared_cpu_list", "8-9");
  const auto places = locate_cpus(std::vector{5U, 9U, 11U}, root.path);
  REQUIRE(places.size() == 3);
  CHECK((places[0].cpu == 5 && places[0].cache == 4 && places[0].node == 12));
  CHECK((places[1].cpu == 9 && places[1].cache == 8 && places[1].node == -1));
  CHECK((places[2].cpu == 11 && places[2].cache == -1));
}

TEST_CASE("neighbours are ordered by shared cache, then by node") {
  std::vector<cpu_place> places;
  places.reserve(8);
  for (int cpu = 0; cpu < 8; ++cpu)
    places.push_back({static_cast<unsigned>(cpu), cpu % 4, cpu % 2});
  CHECK(nearest_first(places, 0) == std::vector<unsigned>{4, 2, 6, 1, 3, 5, 7});
  CHECK(nearest_first(places, 7) == std::vector<unsigned>{3, 1, 5, 0, 2, 4, 6});
  CHECK(nearest_first(std::vector<cpu_place>(3), 1) == std::vector<unsigned>{2, 0});
  CHECK(nearest_first(std::vector<cpu_place>(1), 0).empty());
}

TEST_CASE("a refused pin leaves the thread where it was") {
  const std::vector<unsigned> before = allowed_cpus();
  run_on_cpus({});
  CHECK(allowed_cpus() == before);
}
