#pragma once

#include <string>
#include <unordered_set>
#include <vector>
#include <weft/observe/task_walk.hpp>

namespace weft::detail {

/// Finds rings of tasks in which each waits for a mutex that the next one holds, either itself or
/// through a child. `holders` are what an earlier walk found to be awaited; they may have ended.
/// Gives a paragraph for each ring, up to a few.
std::vector<std::string> find_lock_cycles(pool& home,
                                          const std::unordered_set<const task_block*>& holders);

}  // namespace weft::detail
