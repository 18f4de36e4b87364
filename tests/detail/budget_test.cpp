#include <cstdint>
#include <random>
#include <weft/detail/sched/budget.hpp>

#include "support/test.hpp"

TEST_CASE("a budget's two counts never disturb each other") {
  std::mt19937_64 random(weft_test::seed());
  weft::detail::await_budget budget;
  int left = weft::detail::tuning::budget;
  std::uint32_t talk = 0;
  for (int round = 0; round < 5000; ++round) {
    const auto amount = static_cast<std::uint32_t>(random());
    switch (random() % 8) {
      case 0:
        budget.set(left = static_cast<int>(amount % 3));
        break;
      case 1:
        budget.refill();
        left = weft::detail::tuning::budget;
        break;
      case 2:
        budget.add_talk(amount);
        talk += amount;
        break;
      case 3:
        budget.forget_talk();
        talk = 0;
        break;
      default:
        talk += amount % 2;
        --left;
        REQUIRE(budget.spend(amount % 2 == 1) == (left > 0));
    }
    REQUIRE((budget.left() == left && budget.talk() == talk));
  }
}
