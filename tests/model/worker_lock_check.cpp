#include <weft/detail/sched/worker_lock.hpp>

#include "model/primitives.hpp"

namespace worker_lock_check {

using namespace model;
using weft::detail::lock_hold;
using weft::detail::worker_lock;

/// A lock and what it covers. A fault in exclusion shows as a race on `uses`.
struct covered {
  explicit covered(bool may_unfence = true) : lock(1, may_unfence) {}

  void use_as(worker_lock* own, int times = 1) {
    for (; times > 0; --times) {
      const lock_hold hold(lock, own);
      ++uses;
    }
  }
  void use_as_owner(int times = 1) { use_as(&lock, times); }

  /// True if it had to seize.
  bool use_as_claimant(bool patient) {
    const bool seized = lock.claim(patient);
    ++uses;
    lock.release_claim();
    return seized;
  }

  bool fenced() const { return (lock.peek() & worker_lock::fenced) != 0; }

  worker_lock lock;
  plain<int> uses;
};

/// The lock starts fenced and the owner's first entry unfences it, so claims meet both forms.
template <int Claimants, int Claims, int Entries>
void the_owner_and_its_claimants_exclude_each_other() {
  covered data;
  {
    thread claimants[Claimants];
    for (thread& each : claimants) {
      each = thread([&] {
        for (int claim = 0; claim < Claims; ++claim) data.use_as_claimant(choose(2) == 0);
      });
    }
    data.use_as_owner(Entries);
  }
  expect(data.uses == Claimants * Claims + Entries);
}

void an_owner_that_keeps_entering_answers_and_is_never_seized() {
  patience = endless;
  covered data;
  data.use_as_owner();
  model::atomic<bool> served;
  const thread claimant([&] {
    expect(!data.use_as_claimant(true));
    served.store(true, std::memory_order_relaxed);
  });
  for (; !served.load(std::memory_order_relaxed); yield()) data.use_as_owner();
}

void a_stuck_owner_is_seized_once_and_unfences_later() {
  covered data;
  data.use_as_owner();
  {
    const thread first([&] { data.use_as_claimant(true); });
    const thread second([&] { data.use_as_claimant(false); });
  }
  expect(heavy_barriers_so_far() == 1);
  data.use_as_owner(weft::detail::tuning::fenced_after_seizure);
  expect(!data.fenced());
}

void a_lock_that_may_not_unfence_needs_no_heavy_barrier() {
  covered data(false);
  {
    const thread claimant([&] { data.use_as(nullptr, 2); });
    data.use_as_owner(3);
  }
  expect(heavy_barriers_so_far() == 0);
}

/// Neither ever tires, so each relies on the other to have fenced its own lock before waiting.
void two_workers_can_claim_each_other() {
  patience = endless;
  covered left;
  covered right;
  const auto work = [](covered* mine, covered* theirs) {
    mine->use_as_owner();
    theirs->use_as(&mine->lock);
    mine->use_as_owner();
    mine->lock.fence();  // As a worker does when it goes idle.
  };
  const thread other(work, &right, &left);
  work(&left, &right);
}

const check all[] = {
    {"lock-one-claimant", bounded, 5, the_owner_and_its_claimants_exclude_each_other<1, 1, 3>},
    {"lock-two-claimants", bounded, 2, the_owner_and_its_claimants_exclude_each_other<2, 1, 2>},
    {"lock-many-claims", sampled, 50'000, the_owner_and_its_claimants_exclude_each_other<2, 2, 6>},
    {"lock-answer", bounded, 4, an_owner_that_keeps_entering_answers_and_is_never_seized},
    {"lock-seize", bounded, 4, a_stuck_owner_is_seized_once_and_unfences_later},
    {"lock-always-fenced", bounded, 4, a_lock_that_may_not_unfence_needs_no_heavy_barrier},
    {"lock-mutual", bounded, 4, two_workers_can_claim_each_other},
};

}  // namespace worker_lock_check
