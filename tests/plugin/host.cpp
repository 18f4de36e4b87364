// Awaits a task from a plugin. It exports nothing, so the plugin has thread-locals of its own.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <weft/core/executor.hpp>

namespace {

using maker = void (*)(int, weft::task<int>*);

weft::task<int> await_from(maker make) {
  weft::task<int> made;
  make(21, &made);
  co_return co_await made;
}

}  // namespace

int main(int count, char** words) {
  ::alarm(60);
  void* plugin = count == 2 ? ::dlopen(words[1], RTLD_NOW) : nullptr;
  void* make = plugin != nullptr ? ::dlsym(plugin, "make_twice") : nullptr;
  if (make == nullptr) {
    std::fputs("the plugin did not load\n", stderr);
    return 1;
  }
  return weft::run(await_from, reinterpret_cast<maker>(make)) == 42 ? 0 : 1;
}
