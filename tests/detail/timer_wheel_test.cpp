#include <random>
#include <set>
#include <utility>
#include <vector>
#include <weft/detail/base/timer_wheel.hpp>

#include "support/test.hpp"

using weft::detail::heap_node;
using weft::detail::nanoseconds;
using weft::detail::never;
using weft::detail::timer_wheel;

TEST_CASE("the wheel gives each due deadline in order, whatever was inserted and removed") {
  std::vector<heap_node> nodes(GENERATE(3U, 200U));
  const unsigned longest_bits = GENERATE(20U, 32U, 47U);
  std::mt19937_64 random(weft_test::seed());
  const auto span = [&](unsigned bits) {
    return static_cast<nanoseconds>(random() >> (63 - random() % bits));
  };
  timer_wheel wheel;
  std::set<std::pair<nanoseconds, heap_node*>> model;
  nanoseconds time = 0;
  for (int step = 0; step < 20'000; ++step) {
    heap_node& node = nodes[random() % nodes.size()];
    if (random() % 4 == 0) {
      time += span(longest_bits);
      while (heap_node* due = wheel.first_due(time)) {
        REQUIRE((due->deadline <= time && due->deadline == model.begin()->first));
        model.erase({due->deadline, due});
        wheel.remove(*due);
      }
      REQUIRE(wheel.earliest() > time);
    } else if (model.erase({node.deadline, &node}) == 1) {
      wheel.remove(node);
    } else {
      node.deadline = random() % 8 == 0 ? time - span(30) : time + span(random() % 8 ? 34 : 62);
      wheel.insert(node);
      model.emplace(node.deadline, &node);
    }
    REQUIRE((model.empty() ? wheel.earliest() == never : wheel.earliest() <= model.begin()->first));
  }
}

TEST_CASE("a lone timer, however distant, needs only one wake-up") {
  timer_wheel wheel;
  heap_node node;
  node.deadline = GENERATE(nanoseconds{1}, nanoseconds{5'000'000}, never - 1);
  wheel.insert(node);
  CHECK(wheel.earliest() == node.deadline);
  CHECK(wheel.first_due(node.deadline - 1) == nullptr);
  CHECK(wheel.first_due(node.deadline) == &node);
}
