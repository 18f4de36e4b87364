// The latency of polling with a back-off.
#include "yield_latency.hpp"

#include <optional>

namespace {

using namespace perf;

/// A poll that succeeds after a fixed number of tries, so that the sleeps stay bounded.
class by_backoff {
 public:
  auto wait() {
    if (tries_++ % tries_per_poll == 0) backoff_.emplace();
    return backoff_->wait();
  }

 private:
  static constexpr std::size_t tries_per_poll = 16;

  std::size_t tries_ = 0;
  std::optional<weft::poll_backoff> backoff_;
};

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words, {{"backoff-latency", on_executor(yield_latency<by_backoff>)}});
}
