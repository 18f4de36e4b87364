#pragma once

// Which CPUs a pinned worker may run on: its own, and for a while that of a stuck worker whose I/O
// it has taken. A worker that is stuck in a blocking call leaves its CPU free, and the kernel wakes
// a thread sooner on the CPU where the event happened than on one that has halted. Either CPU may
// be busy, so meanwhile it also asks to preempt others as soon as it wakes.

#include <array>
#include <weft/detail/os/thread.hpp>
#include <weft/detail/sched/pool.hpp>

namespace weft::detail {

/// Owner only. `lender` may be null.
inline void pin(worker& self, const worker* lender) noexcept {
  const pool_settings& settings = self.home.settings;
  self.borrows_from = lender;
  if (!settings.pin) return;
  const worker& other = lender != nullptr ? *lender : self;
  run_on_cpus(std::array{settings.places[self.index].cpu, settings.places[other.index].cpu});
}

/// The owner, outside. Takes up the watcher's offer, or ends a loan from a worker that is back.
inline void review_pinning(worker& self) noexcept {
  const worker* lender = self.relieves;
  if (lender != nullptr && (lender->idle || lender->served_at != self.relieves_since))
    lender = nullptr;
  if (lender == self.borrows_from) return;
  pin(self, lender);
  prefer_prompt_wakeups(lender != nullptr);
}

}  // namespace weft::detail
