#pragma once

// The model's side of weft/detail/base/atomics.hpp.

#include <weft/detail/base/check.hpp>

#include "model/primitives.hpp"

namespace weft::detail {

using model::atomic;
using model::heavy_barrier;
using model::light_barrier;

inline bool enable_heavy_barrier() noexcept { return true; }
inline void cpu_pause() noexcept {}

class backoff {
 public:
  bool tired() const noexcept { return rounds_ >= model::patience; }
  void pause(model::place where = model::place::current()) noexcept {
    ++rounds_;
    model::yield(where);
  }
  void stand_back() noexcept {}

 private:
  unsigned rounds_ = 0;
};

}  // namespace weft::detail
