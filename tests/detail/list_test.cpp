#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <weft/detail/base/list.hpp>

#include "support/test.hpp"

TEST_CASE("an intrusive list behaves as a deque of its nodes") {
  struct node {
    node* next;
    node* previous;
  };
  std::array<node, 6> nodes{};
  weft::detail::list<node> list;
  std::deque<node*> model;
  std::mt19937_64 random(weft_test::seed());
  for (int step = 0; step < 10'000; ++step) {
    node& chosen = nodes[random() % nodes.size()];
    const auto found = std::find(model.begin(), model.end(), &chosen);
    if (random() % 5 == 0) {
      REQUIRE(list.pop_front() == (model.empty() ? nullptr : model.front()));
      if (!model.empty()) model.pop_front();
    } else if (found != model.end()) {
      list.remove(chosen);
      model.erase(found);
    } else if (random() % 2 == 0) {
      list.push_back(chosen);
      model.push_back(&chosen);
    } else {
      list.push_front(chosen);
      model.push_front(&chosen);
    }
    std::deque<node*> seen;
    for (node& each : list) seen.push_back(&each);
    REQUIRE((seen == model && list.empty() == model.empty()));
  }
}
