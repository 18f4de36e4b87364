#pragma once

#include <cstddef>
#include <string>
#include <weft/detail/sched/pool.hpp>

namespace weft::detail {

struct task_dump {
  std::string text;
  std::size_t tasks = 0;
  std::size_t waiting = 0;
  bool has_lock_cycle = false;
};

/// Implements `executor::dump`. It needs no thread of the pool's. Any thread that holds no lock.
task_dump dump_tasks(pool& home);

}  // namespace weft::detail
