// The latency of each way to let other tasks run.
#include "yield_latency.hpp"

namespace {

using namespace perf;

struct by_yield {
  static auto wait() { return weft::yield(); }
};

struct by_sleep {
  static auto wait() { return weft::sleep(0s); }
};

struct by_checkpoint {
  static auto wait() { return weft::checkpoint(); }
};

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"yield-latency", on_executor(yield_latency<by_yield>)},
                   {"sleep0-latency", on_executor(yield_latency<by_sleep>)},
                   {"checkpoint-latency", on_executor(yield_latency<by_checkpoint>)}});
}
