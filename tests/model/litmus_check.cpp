// Checks of the checker: it must forbid what the language forbids, and find what it allows. Those
// named `allowed-...` are expected to fail.

#include <weft/detail/base/atomics.hpp>

#include "model/primitives.hpp"

namespace litmus_check {

using namespace model;
using namespace weft::detail;
using flag = model::atomic<bool>;
using side = bool (*)(flag& mine, flag& theirs);

/// Each thread sets its flag and reads the other's. One of them must see it set.
template <side First, side Second>
void store_buffering() {
  flag left;
  flag right;
  bool second_saw = false;
  thread second([&] { second_saw = Second(right, left); });
  const bool first_saw = First(left, right);
  second.join();
  expect(first_saw || second_saw);
}

template <std::memory_order Write, std::memory_order Read>
bool exchanging(flag& mine, flag& theirs) {
  mine.exchange(true, Write);
  return theirs.load(Read);
}

template <void (*Barrier)()>
bool across(flag& mine, flag& theirs) {
  mine.store(true, relaxed);
  Barrier();
  return theirs.load(relaxed);
}

void nothing() {}

constexpr side sequential = exchanging<seq_cst, seq_cst>;
constexpr side light = across<model::light_barrier>;
constexpr side heavy = across<model::heavy_barrier>;

template <std::memory_order Write, std::memory_order Read>
void message_passing() {
  flag sent;
  plain<int> message;
  const thread sender([&] {
    message = 1;
    sent.store(true, Write);
  });
  if (sent.load(Read)) expect(message == 1);
}

const check all[] = {
    {"litmus-seq-cst", bounded, 4, store_buffering<sequential, sequential>},
    {"litmus-light-heavy", bounded, 4, store_buffering<light, heavy>},
    {"litmus-release-acquire", bounded, 4, message_passing<release, acquire>},
    {"allowed-acq-rel-write", bounded, 4,
     store_buffering<sequential, exchanging<acq_rel, seq_cst>>},
    {"allowed-acquire-read", bounded, 4, store_buffering<sequential, exchanging<seq_cst, acquire>>},
    {"allowed-light-light", bounded, 4, store_buffering<light, light>},
    {"allowed-heavy-alone", bounded, 4, store_buffering<across<nothing>, heavy>},
    {"allowed-relaxed-write", bounded, 4, message_passing<relaxed, acquire>},
    {"allowed-relaxed-read", bounded, 4, message_passing<release, relaxed>},
};

}  // namespace litmus_check
