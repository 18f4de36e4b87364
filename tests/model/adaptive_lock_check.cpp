#include <weft/detail/sched/adaptive_lock.hpp>

#include "model/primitives.hpp"

namespace adaptive_lock_check {

using namespace model;
using namespace weft::detail;

/// A lock and what it covers. A fault in exclusion shows as a race on `uses`.
struct covered {
  /// Locks as `guard` does, and gives the number of this use.
  int use(worker_lock* own) {
    const bool biased = own != nullptr && lock.try_lock_biased(*own);
    if (!biased) lock.lock_unbiased(own);
    const int number = ++uses;
    biased_uses += biased ? 1 : 0;
    biased ? own->leave() : lock.unlock_and_adapt(own);
    return number;
  }

  void use(worker_lock* own, int times) {
    for (; times > 0; --times) use(own);
  }

  /// Takes a worker's lock under this one, as a cancel does.
  void visit(worker_lock& host, worker_lock* own) {
    lock.lock_unbiased(own);
    {
      const lock_hold hold(host, own);
      ++uses;
    }
    lock.unlock();
  }

  adaptive_lock lock;
  plain<int> uses;
  int biased_uses = 0;
};

void a_streak_earns_a_bias_and_a_stranger_revokes_it() {
  const auto own = lock_registry::take(true);
  covered data;
  data.use(own.get(), 2);
  expect(data.biased_uses == 1);
  const thread stranger([&] { data.use(nullptr); });
  data.use(own.get(), 3);
}

/// No claimant ever tires, so a worker that waits for the spin lock must let claimants in.
void workers_that_revoke_each_others_biases_do_not_deadlock() {
  patience = endless;
  const lock_registry::lease locks[] = {lock_registry::take(true), lock_registry::take(true)};
  covered data[2];
  const auto work = [&](worker_lock* own) {
    for (int use = 0; use < 5; ++use) {
      covered& chosen = data[choose(2)];
      if (choose(3) == 0) {
        chosen.visit(*locks[choose(2)], own);
      } else {
        chosen.use(own);
      }
    }
    own->fence();  // As a worker does when it goes idle.
  };
  const thread other(work, locks[1].get());
  const thread stranger([&] { data[0].use(nullptr); });
  work(locks[0].get());
}

void a_thief_may_drop_a_bias_while_others_lock() {
  const lock_registry::lease locks[] = {lock_registry::take(true), lock_registry::take(true)};
  covered data;
  const thread thief([&] {
    const lock_hold hold(*locks[0], nullptr);
    data.lock.drop_bias(*locks[0]);
  });
  const thread other([&] { data.use(locks[1].get(), 3); });
  data.use(locks[0].get(), 3);
}

/// As a dump does, while the other worker revokes biases and claims the dumper's lock.
void one_thread_may_try_the_lock_under_a_workers() {
  const lock_registry::lease locks[] = {lock_registry::take(true), lock_registry::take(true)};
  worker_lock* own = locks[0].get();
  covered data;
  const thread other([&] {
    data.use(locks[1].get(), 3);
    data.visit(*own, locks[1].get());
  });
  for (int round = 0; round < 2; ++round) {
    if (choose(2) == 0) data.use(own);
    worker_lock& held = *locks[choose(2)];
    const lock_hold hold(held, own);
    if (!data.lock.try_lock_under(held, own)) continue;
    ++data.uses;
    data.lock.unlock();
  }
}

/// As a drain does, on any number of threads at once.
void the_lock_may_be_tried_in_passing_under_a_workers() {
  const lock_registry::lease locks[] = {lock_registry::take(true), lock_registry::take(true)};
  covered data;
  const auto work = [&](worker_lock* own) {
    data.use(own, 4);
    worker_lock& held = *locks[choose(2)];
    const lock_hold hold(held, own);
    if (!data.lock.try_lock_in_passing(held)) return;
    ++data.uses;
    data.lock.unlock();
  };
  const thread other(work, locks[1].get());
  work(locks[0].get());
}

/// The second executor has no heavy barrier, so it relies on the retired lock being fenced.
void a_bias_outlives_its_worker_and_passes_to_the_next() {
  covered data;
  std::uint16_t id = 0;
  {
    const auto first = lock_registry::take(true);
    id = first->id();
    data.use(first.get(), 2);
  }
  {
    thread stranger([&] { data.use(nullptr); });
    const auto second = lock_registry::take(false);
    expect(second->id() == id);
    data.use(second.get(), 2);
    stranger.join();
  }
  expect(heavy_barriers_so_far() == 0);
}

void the_last_user_may_destroy_the_lock_at_once() {
  const lock_registry::lease locks[] = {lock_registry::take(true), lock_registry::take(true)};
  auto* data = new covered;
  const auto work = [data](worker_lock* own) {
    for (int use = 0; use < 2; ++use)
      if (data->use(own) == 6) delete data;
  };
  const thread other(work, locks[1].get());
  const thread stranger(work, nullptr);
  work(locks[0].get());
}

const check all[] = {
    {"bias-revoke", bounded, 4, a_streak_earns_a_bias_and_a_stranger_revokes_it},
    {"bias-contend", sampled, 30'000, workers_that_revoke_each_others_biases_do_not_deadlock},
    {"bias-drop", sampled, 50'000, a_thief_may_drop_a_bias_while_others_lock},
    {"bias-against-order", sampled, 30'000, one_thread_may_try_the_lock_under_a_workers},
    {"bias-in-passing", sampled, 10'000, the_lock_may_be_tried_in_passing_under_a_workers},
    {"bias-reuse", bounded, 4, a_bias_outlives_its_worker_and_passes_to_the_next},
    {"bias-destroy", sampled, 20'000, the_last_user_may_destroy_the_lock_at_once},
};

}  // namespace adaptive_lock_check
