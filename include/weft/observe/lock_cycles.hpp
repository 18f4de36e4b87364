#pragma once

#include <string>
#include <vector>
#include <weft/observe/numbering.hpp>
#include <weft/observe/task_walk.hpp>

namespace weft::detail {

/// Finds rings of tasks in which each waits for a mutex that the next one holds, either itself or
/// through a child. `holders` has the addresses that an earlier walk found to be awaited; those
/// tasks may have ended. Gives a paragraph for each ring, up to a few.
std::vector<std::string> find_lock_cycles(pool& home, const numbering& holders);

}  // namespace weft::detail
