// Who may end a wait, and who frees what.

#include <weft/core/park.hpp>
#include <weft/core/yield.hpp>

#include "model/runtime.hpp"

namespace lifetime_check {

using namespace model;

/// A callback API: where a parked task leaves its waker.
struct callback {
  weft::waker<int> waker;
  semaphore enrolled;
  weft::abort_result answer = weft::abort_result::withdrawn;
  plain<int> aborts;
  plain<int> result;
};

weft::task<> await_callback(callback* api) {
  const auto enrol = [api](weft::waker<int> waker) {
    api->waker = std::move(waker);
    api->enrolled.post();
  };
  const auto abort = [api] {
    expect(++api->aborts == 1);
    return api->answer;
  };
  const int value = co_await weft::park<int>(enrol, abort);
  api->result = value;
}

void only_one_of_two_wakers_and_a_cancel_ends_a_park() {
  callback api;
  if (choose(2) == 0) api.answer = weft::abort_result::will_wake;
  const runtime pool;
  pool.start_workers();
  auto parked = pool.spawn(await_callback, &api);
  api.enrolled.wait();
  int delivered = 0;
  {
    const auto wake = [&](int value) {
      dawdle();
      if (api.waker.wake(value)) delivered += value;
    };
    const thread first(wake, 1);
    const thread second(wake, 10);
    cancel_somehow(pool, parked);
  }
  expect(completes(parked) == (delivered != 0));
  expect(api.result == delivered);
}

void a_pool_outlasts_the_stranger_that_wakes_its_last_task() {
  callback api;
  api.answer = weft::abort_result::will_wake;
  runtime pool;
  pool.start_workers();
  pool.spawn(await_callback, &api).detach();
  api.enrolled.wait();
  const thread stranger([&] {
    dawdle();
    expect(api.waker.wake(1));
  });
  pool.home.reset();
  expect(api.result == 1);
}

weft::task<> short_child() {
  co_await weft::yield();
  dawdle();
}

weft::task<> spawn_and_detach(semaphore* detached) {
  auto child = weft::spawn(short_child);
  co_await weft::yield();
  dawdle();
  // These may bias the child's lock to this worker, wherever the child is by now.
  for (unsigned looks = choose(4); looks > 0 && !child.done();) --looks;
  child.detach();
  detached->post();
}

void a_detached_task_is_freed_once() {
  semaphore detached;
  const runtime pool;
  pool.start_workers();
  const auto parent = pool.spawn(spawn_and_detach, &detached);
  tick_now_and_then(&pool);
  detached.wait();
}

void a_group_is_complete_before_it_is_counted() {
  const runtime pool;
  weft::detail::group_table& groups = pool.home->groups;
  const thread adder([&] { groups.add(*pool.home, "new", 3, {}); });
  if (groups.size() == 2) expect(groups[1].weight.load(std::memory_order_relaxed) == 3);
}

void the_last_holder_frees_an_error_sink() {
  auto first = weft::detail::error_sink::make({});
  auto second = first->share();
  const thread other([&] { second.reset(); });
  first.reset();
}

const check all[] = {
    {"park", sampled, 10'000, only_one_of_two_wakers_and_a_cancel_ends_a_park},
    {"shutdown", sampled, 10'000, a_pool_outlasts_the_stranger_that_wakes_its_last_task},
    {"error-sink", bounded, 3, the_last_holder_frees_an_error_sink},
    {"detach", sampled, 10'000, a_detached_task_is_freed_once},
    {"group-table", sampled, 1'000, a_group_is_complete_before_it_is_counted},
};

}  // namespace lifetime_check
