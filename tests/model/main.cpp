// Usage: checks                        lists the checks
//        checks NAME EFFORT MUTATION   runs one; mutation 0 is the library as it is

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "model/engine.hpp"

constexpr int refuted = 10;  // Unlike any status that a crash gives.

int main(int count, char** arguments) {
  for (const model::check* each = model::check::newest; each != nullptr; each = each->next) {
    if (count != 4) {
      std::puts(each->name);
    } else if (std::string_view(arguments[1]) == each->name) {
      const auto effort = static_cast<unsigned>(std::atoi(arguments[2]));
      model::mutation = std::atoi(arguments[3]);
      return model::explore(*each, effort, model::mutation == 0) ? 0 : refuted;
    }
  }
  return count == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
