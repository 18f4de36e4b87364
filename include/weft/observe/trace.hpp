#pragma once

// A record of each worker's latest slices and wakes, written as a Trace Event file at the end.
//
// While tracing, every turn is a service and every wake takes the path that otherwise leads to
// another worker. So the fast paths hold no code for it.

#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <source_location>
#include <string>
#include <vector>
#include <weft/detail/sched/pool.hpp>

namespace weft::detail {

class tracer : immovable {
 public:
  /// Before any worker runs. Throws `std::system_error` if the file cannot be made.
  tracer(pool& home, const std::string& path);

  /// As `observer`'s functions.
  void picked(worker& self, const task_block* next) noexcept;
  void waking(worker& self, const task_block& task) noexcept;

  /// Once the workers have exited.
  void write();

 private:
  /// For each worker: 8 MiB.
  static constexpr std::size_t capacity = std::size_t{1} << 17;

  struct event {
    nanoseconds start;
    nanoseconds end;
    const task_block* task;  // Only ever compared.
    std::source_location place;
    bool is_wake;
    std::uint8_t group;
    std::array<char, 30> name;
  };

  /// Only its worker's thread writes to it.
  struct alignas(cache_line) track {
    void add(const event& made) noexcept;

    std::vector<event> ring;
    std::size_t added = 0;
    event slice{};  // The one that is running, if it has a task.
  };

  struct file_closer {
    void operator()(std::FILE* file) const noexcept { std::fclose(file); }
  };

  std::string stamp(nanoseconds time, std::size_t worker_index) const;
  std::string labels_of(const event& slice) const;

  pool& pool_;
  const nanoseconds origin_;
  const std::string path_;
  std::unique_ptr<std::FILE, file_closer> file_;
  std::vector<track> tracks_;
};

}  // namespace weft::detail
