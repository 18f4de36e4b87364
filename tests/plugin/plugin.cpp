#include <weft/core/task.hpp>

namespace {
weft::task<int> twice(int value) { co_return 2 * value; }
}  // namespace

extern "C" void make_twice(int value, weft::task<int>* made) { *made = twice(value); }
