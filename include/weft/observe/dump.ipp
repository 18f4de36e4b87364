#pragma once

#include <weft/core/executor.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/observe/dump.hpp>
#include <weft/observe/lock_cycles.hpp>
#include <weft/observe/stack_tree.hpp>

namespace weft {

WEFT_COLD WEFT_INLINE detail::task_dump detail::dump_tasks(pool& home) {
  task_dump dump;
  std::size_t running = 0;
  stack_tree tree(home.groups);
  numbering holders;
  walk_tasks(home, [&](const task_view& seen) {
    ++dump.tasks;
    if (seen.state == task_view::status::running) ++running;
    if (const wait* awaited = seen.awaited()) {
      ++dump.waiting;
      if (const task_block* holder = awaited->awaited_task()) holders.add(key_of(holder));
    }
    return tree.add(seen);
  });

  const std::size_t workers = home.workers.size();
  dump.text = format("{} task{} on {} worker{}: {} running, {} ready, {} waiting\n",
                     {dump.tasks, dump.tasks == 1 ? "" : "s", workers, workers == 1 ? "" : "s",
                      running, dump.tasks - running - dump.waiting, dump.waiting});
  for (const std::string& cycle : find_lock_cycles(home, holders)) {
    dump.text.append("\n").append(cycle);
    dump.has_lock_cycle = true;
  }
  tree.write(dump.text);
  return dump;
}

WEFT_COLD WEFT_INLINE std::string executor::dump() const {
  refuse_after_fork();
  return detail::dump_tasks(*pool_).text;
}

}  // namespace weft
