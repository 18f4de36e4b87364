#include <random>
#include <set>
#include <utility>
#include <vector>
#include <weft/detail/base/heap.hpp>

#include "support/test.hpp"

using weft::detail::deadline_heap;
using weft::detail::heap_node;
using weft::detail::nanoseconds;

TEST_CASE("the heap's top is the earliest deadline, whatever was inserted and removed") {
  std::vector<heap_node> nodes(GENERATE(3U, 200U));
  deadline_heap heap;
  std::set<std::pair<nanoseconds, heap_node*>> model;
  std::mt19937_64 random(weft_test::seed());
  for (int step = 0; step < 20'000; ++step) {
    heap_node& node =
        !model.empty() && random() % 4 == 0 ? *heap.top() : nodes[random() % nodes.size()];
    if (model.erase({node.deadline, &node}) == 1) {
      heap.remove(node);
    } else {
      node.deadline = static_cast<nanoseconds>(random() % 100);
      heap.insert(node);
      model.emplace(node.deadline, &node);
    }
    REQUIRE((model.empty() ? heap.top() == nullptr
                           : model.contains({model.begin()->first, heap.top()})));
  }
}

TEST_CASE("a heap that was filled in either order drains on bounded stack") {
  const nanoseconds direction = GENERATE(1, -1);
  std::vector<heap_node> nodes(200'000);
  deadline_heap heap;
  nanoseconds deadline = 0;
  for (heap_node& node : nodes) {
    node.deadline = deadline += direction;
    heap.insert(node);
  }
  std::size_t in_order = 0;
  for (deadline = std::min(deadline, direction); heap.top() != nullptr; heap.remove(*heap.top()))
    in_order += heap.top()->deadline == deadline++ ? 1U : 0U;
  CHECK(in_order == nodes.size());
}
