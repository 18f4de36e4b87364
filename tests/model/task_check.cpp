// Real tasks on the real scheduler, while they are woken, cancelled, stolen and rescued.

#include <optional>
#include <weft/core/select.hpp>
#include <weft/core/when_all.hpp>
#include <weft/core/yield.hpp>
#include <weft/sync/channel.hpp>

#include "model/runtime.hpp"

namespace task_check {

/// A value whose place in a channel's buffer reports races.
struct parcel {
  explicit parcel(int given) noexcept : number(given) {}
  parcel(parcel&& other) noexcept : number(other.number.get()) {}

  model::plain<int> number;
};

}  // namespace task_check

template <>
inline constexpr bool weft::moves_simply<task_check::parcel> = true;

namespace task_check {

using namespace model;
using channel = weft::channel<int>;

weft::task<> send_one(const channel* to, int value) {
  for (unsigned uses = choose(4); uses > 0; --uses) expect(!to->closed());  // May earn a bias.
  co_await to->send(value);
}

weft::task<> keep_yielding() {
  for (int turn = 0; turn < 3; ++turn) co_await weft::yield();
}

weft::task<> receive_one(const channel* from, plain<int>* received) {
  co_await weft::yield();
  const std::optional<int> value = co_await from->recv();
  *received = *value;
}

/// Sends from a task or from a plain thread. The channel must have room.
void send_somehow(const runtime* pool, const channel* to, int value) {
  dawdle();
  if (choose(2) == 0) {
    pool->spawn(send_one, to, value).get();
  } else {
    expect(to->try_send(value) == weft::send_status::sent);
  }
}

/// Whatever of a wake and a cancel comes, the task ends, and the message is in exactly one place.
template <bool Wakes, bool Cancels>
void a_wait_ends_once_and_loses_nothing() {
  const channel line(1);
  plain<int> received;
  const runtime pool;
  pool.start_workers();
  auto receiver = pool.spawn(receive_one, &line, &received);
  const auto neighbour = pool.spawn(keep_yielding);
  {
    const thread sender = Wakes ? thread(send_somehow, &pool, &line, 7) : thread();
    const thread watcher(tick_now_and_then, &pool);
    if (Cancels) cancel_somehow(pool, receiver);
  }
  expect(completes(receiver) == (received == 7));
  expect(received + line.try_recv().value_or(0) == (Wakes ? 7 : 0));
}

weft::task<> select_twice(const channel* left, const channel* right, plain<int>* received) {
  for (int round = 0; round < 2; ++round) {
    const auto arm = co_await weft::select(left->recv(), right->recv());
    *received = *received + (arm.index() == 0 ? *std::get<0>(arm) : *std::get<1>(arm));
  }
}

void exactly_one_arm_of_a_select_happens() {
  const channel left(1);
  const channel right(1);
  plain<int> received;
  const runtime pool;
  pool.start_workers();
  auto selector = pool.spawn(select_twice, &left, &right, &received);
  const bool cancels = choose(2) == 0;
  {
    const thread first(send_somehow, &pool, &left, 1);
    const thread second(send_somehow, &pool, &right, 10);
    if (cancels) cancel_somehow(pool, selector);
  }
  expect(completes(selector) ? received == 11 : cancels);
  expect(received + left.try_recv().value_or(0) + right.try_recv().value_or(0) == 11);
}

constexpr int parcels = 7;

weft::task<> send_parcels(const weft::channel<parcel>* to) {
  for (int bit = 0; bit < parcels; ++bit) {
    parcel next(1 << bit);
    co_await to->send(std::move(next));
  }
}

weft::task<> receive_parcels(const weft::channel<parcel>* from, plain<int>* received) {
  for (int left = 2; left > 0; --left) {
    const std::optional<parcel> next = co_await from->recv();
    expect(next->number > *received);
    *received = *received + next->number;
  }
}

/// The receivers take just enough to let the sender end, so no room may go unnoticed.
void a_lent_backlog_loses_no_value_and_no_sender() {
  const weft::channel<parcel> line(3);
  plain<int> received[2];
  const runtime pool;
  pool.start_workers();
  auto sender = pool.spawn(send_parcels, &line);
  dawdle();
  auto first = pool.spawn(receive_parcels, &line, received + 0);
  auto second = pool.spawn(receive_parcels, &line, received + 1);
  expect(completes(first) && completes(second) && completes(sender));
  expect(received[0] + received[1] == 0b1111);
  for (int bit = 4; bit < parcels; ++bit) expect(line.try_recv()->number == 1 << bit);
}

weft::task<> leaf(plain<int>* runs) {
  ++*runs;
  dawdle();
  // A lock that was claimed meanwhile needs some entries to become quiet again.
  auto& own = weft::detail::current_worker()->lock;
  for (unsigned entries = choose(4); entries > 0; --entries, own.leave()) own.enter();
  if (choose(4) == 0) co_await weft::yield();
}

weft::task<> fork_and_join(plain<int>* runs) {
  for (int round = 1; round <= 3; ++round) {
    co_await weft::when_all(leaf(runs), leaf(runs + 1), leaf(runs + 2));
    expect(runs[0] == round && runs[1] == round && runs[2] == round);
  }
  co_await weft::when_all(leaf(runs), keep_yielding());
}

/// A parent calls its children in the loop's place, while they are stolen and it is cancelled.
void forked_children_run_once_and_are_joined() {
  plain<int> runs[3];
  const runtime pool(choose(4) == 0);
  pool.start_workers();
  auto parent = pool.spawn(fork_and_join, runs + 0);
  const bool cancels = choose(2) == 0;
  {
    const thread watcher(tick_now_and_then, &pool);
    if (cancels) cancel_somehow(pool, parent);
  }
  expect(completes(parent) ? runs[0] == 4 : cancels);
}

const check all[] = {
    {"task-wake", sampled, 10'000, a_wait_ends_once_and_loses_nothing<true, false>},
    {"task-cancel", sampled, 10'000, a_wait_ends_once_and_loses_nothing<false, true>},
    {"task-wake-cancel", sampled, 10'000, a_wait_ends_once_and_loses_nothing<true, true>},
    {"select", sampled, 10'000, exactly_one_arm_of_a_select_happens},
    {"outlet", sampled, 5'000, a_lent_backlog_loses_no_value_and_no_sender},
    {"fork", sampled, 10'000, forked_children_run_once_and_are_joined},
};

}  // namespace task_check
