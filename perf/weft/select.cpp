// Waiting on several channels, and polling.
#include "yield_latency.hpp"

#include <variant>

namespace {

using namespace perf;
using number_channel = weft::channel<std::size_t>;

weft::task<> count_into(number_channel items, std::size_t count) {
  for (std::size_t value = 0; value < count; ++value) co_await items.send(value);
}

weft::task<> select_four(const arguments& given) {
  constexpr std::size_t capacity = 64;
  std::array sources{number_channel(capacity), number_channel(capacity), number_channel(capacity),
                     number_channel(capacity)};
  const std::size_t each = given.number("ops") / sources.size();
  for (meter timing(given, sources.size() * each); timing.next();) {
    std::size_t sum = 0;
    co_await weft::with_scope([&](weft::scope& senders) -> weft::task<> {
      for (number_channel& source : sources) senders.spawn(count_into, source, each);
      for (std::size_t left = sources.size() * each; left > 0; --left) {
        const auto chosen = co_await weft::select(sources[0].recv(), sources[1].recv(),
                                                  sources[2].recv(), sources[3].recv());
        sum += std::visit([](const auto& value) { return *value; }, chosen);
      }
    });
    check(sum == sources.size() * sum_below(each), "every item arrived once");
  }
}

class by_otherwise {
 public:
  weft::task<> wait() { co_await weft::select(silent_.recv(), weft::otherwise); }

 private:
  number_channel silent_{1};
};

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words,
                  {{"select", on_executor(select_four)},
                   {"otherwise-latency", on_executor(yield_latency<by_otherwise>)}});
}
