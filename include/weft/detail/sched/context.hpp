#pragma once

#include <memory>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

/// One task-local value, and through `outer` all that were set before it.
struct local_value : std::enable_shared_from_this<local_value> {
  const void* key = nullptr;
  std::shared_ptr<const local_value> outer;
};

/// What a task's children inherit. Most tasks have none, and the rest share an ancestor's.
struct context {
  nanoseconds deadline = never;
  const local_value* locals = nullptr;
  const char* name = nullptr;
};

}  // namespace weft::detail
