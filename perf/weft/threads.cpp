// Crossing between plain threads and workers.
#include "harness.hpp"

namespace {

using namespace perf;

void thread_spawn(const arguments& given) {
  const std::size_t tasks = given.number("tasks");
  weft::executor executor(options_for(given));
  std::vector<weft::join_handle<std::size_t>> handles;
  for (meter timing(given, tasks); timing.next(); handles.clear()) {
    for (std::size_t index = 0; index < tasks; ++index)
      handles.push_back(executor.spawn(identity, index));
    std::size_t sum = 0;
    for (auto& handle : handles) sum += handle.get();
    check(sum == sum_below(tasks), "every result came back");
  }
}

weft::task<> blocking_calls(const arguments& given) {
  const std::size_t operations = given.number("ops");
  for (meter timing(given, operations); timing.next();) {
    std::size_t sum = 0;
    for (std::size_t index = 0; index < operations; ++index)
      sum += co_await weft::blocking([index] { return index; });
    check(sum == sum_below(operations), "every result came back");
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"thread-spawn", thread_spawn}, {"blocking", on_executor(blocking_calls)}});
}
