#include <deque>
#include <memory>
#include <random>
#include <stdexcept>
#include <weft/detail/base/ring_buffer.hpp>

#include "support/test.hpp"

using weft::detail::ring_buffer;

TEST_CASE("a ring buffer stays a queue while it wraps, grows and fails to copy") {
  struct item {
    item(int given, std::shared_ptr<int> shared) : value(given), fuse(std::move(shared)) {}
    item(const item& other) : value(other.value), fuse(other.fuse) {
      if (--*fuse == 0) throw std::runtime_error("copy");
    }
    int value;
    std::shared_ptr<int> fuse;  // Its use count is the number of live items, plus one.
  };
  const auto fuse = std::make_shared<int>();
  std::mt19937_64 random(weft_test::seed());
  for (int run = 0; run < 30; ++run) {
    ring_buffer<item> ring;
    std::deque<int> model;
    for (int step = 0; step < 200; ++step) {
      *fuse = random() % 4 == 0 ? static_cast<int>(random() % (model.size() + 2)) : 0;
      if (!model.empty() && random() % 3 == 0) {
        ring.pop();
        model.pop_front();
      } else {
        try {
          ring.push(item(step, fuse));
          model.push_back(step);
        } catch (const std::runtime_error&) {
        }
      }
      std::deque<int> seen;
      for (std::size_t index = 0; index < ring.size(); ++index) seen.push_back(ring[index].value);
      REQUIRE((seen == model && fuse.use_count() == static_cast<long>(model.size()) + 1));
    }
  }
  CHECK(fuse.use_count() == 1);
}

TEST_CASE("trimming a ring buffer keeps its items and leaves it usable") {
  ring_buffer<std::unique_ptr<int>> ring;
  for (int burst = 0; burst < 2; ++burst) {
    for (int number = 0; number < 20'001; ++number) ring.push(std::make_unique<int>(number));
    int in_order = 0;
    for (; !ring.empty() && *ring[0] == in_order; ++in_order) {
      ring.pop();
      ring.trim();
    }
    CHECK(in_order == 20'001);
  }
}
