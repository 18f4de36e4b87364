#pragma once

#include <algorithm>
#include <weft/detail/os/clock.hpp>
#include <weft/detail/sched/pool.hpp>
#include <weft/detail/sched/steal.hpp>
#include <weft/detail/sched/wake.hpp>

namespace weft::detail {

WEFT_INLINE void take_from_group(worker& victim, std::size_t group, share amount,
                                 task_batch& taken) noexcept {
  run_queue& queue = queue_of(victim, group);
  if (queue.empty()) return;
  const std::uint32_t before = taken.size();
  if (amount == share::all) {
    queue.take_from_line(tuning::rescue_limit, taken);
  } else {
    queue.take_from_line(std::min((queue.mobile() + 1) / 2, tuning::steal_limit), taken);
  }
  if (amount == share::all || taken.size() == before)
    queue.take_oldest_forks(tuning::steal_limit, taken);
  if (&queue != &victim.queue && queue.empty()) victim.shelved -= 1;
}

WEFT_INLINE void take_for(worker& victim, const worker& receiver, share amount,
                          task_batch& taken) noexcept {
  const group_table& groups = victim.home.groups;
  for (std::size_t id = 0; id < groups.size(); ++id)
    if (groups[id].allows(receiver)) take_from_group(victim, id, amount, taken);
}

/// Under `giver`'s lock. From here on the task's flags are under `receiver`'s.
WEFT_INLINE void reassign(worker& giver, task_block& task, worker& receiver) noexcept {
  task.parent->lock().drop_bias(giver.lock);
  task.drop_bias(giver.lock);
  task.owner.store(&receiver, std::memory_order_release);
}

WEFT_INLINE void hand_over(worker& giver, task_batch& tasks, worker& receiver) noexcept {
  if (tasks.empty()) return;
  receiver.received.fetch_add(tasks.size(), std::memory_order_relaxed);
  task_block* newest = nullptr;
  task_block* oldest = nullptr;
  while (task_block* task = tasks.pop()) {
    reassign(giver, *task, receiver);
    task->next = std::exchange(newest, task);
    if (oldest == nullptr) oldest = task;
  }
  receiver.arrivals.push(*newest, *oldest);
  alert(receiver);
}

WEFT_INLINE bool offers_work(const run_queue& queue) noexcept {
  return queue.mobile() > 0 || queue.fork_offer() != 0;
}

WEFT_INLINE bool has_spare_work(const worker& host) noexcept {
  if (offers_work(host.queue)) return true;
  if (host.shelved == 0) return false;
  return std::any_of(host.shelf.data(), host.shelf.data() + host.home.groups.size(), offers_work);
}

WEFT_INLINE bool thief::look(nanoseconds time) noexcept {
  if (self_.invited_by.load(std::memory_order_relaxed) != nullptr &&
      steal_from(*self_.invited_by.exchange(nullptr, std::memory_order_relaxed)))
    return true;
  if (time < self_.abstains_until) {
    prospect_ = nullptr;
    return false;
  }

  const auto line_is_offered = [](const worker& victim) {
    return !victim.chatty && (victim.queue.mobile() > 0 || victim.shelved > 0);
  };
  if (worker* victim = std::exchange(prospect_, nullptr)) {
    const bool fork_waited = prospect_fork_ != 0 && victim->queue.fork_offer() == prospect_fork_;
    if ((fork_waited || line_is_offered(*victim)) && steal_from(*victim)) return true;
  }
  const std::size_t count = self_.neighbours.size();
  const std::size_t victims = std::max(tuning::victims_per_look, count / tuning::looks_per_lap);
  for (std::size_t left = std::min(count, victims); left > 0; --left) {
    worker& victim = *self_.home.workers[self_.neighbours[cursor_++ % count]];
    if (victim.idle) continue;
    prospect_fork_ = victim.queue.fork_offer();
    if (prospect_fork_ != 0 || line_is_offered(victim)) {
      prospect_ = &victim;
      break;
    }
  }
  return false;
}

WEFT_INLINE bool thief::steal_from(worker& victim) noexcept {
  if (!has_spare_work(victim)) return false;
  ++self_.counters.steal_attempts;
  task_batch taken;
  task_batch mine;
  self_.lock.fence();
  if (victim.lock.claim()) ++victim.counters.seizures;
  take_for(victim, self_, share::half, taken);
  while (task_block* task = taken.pop()) {
    reassign(victim, *task, self_);
    mine.push(*task);
  }
  victim.lock.release_claim();
  if (mine.empty()) return false;

  ++self_.counters.steals;
  if (self_.escorting) self_.home.escorts = tuning::escorts;
  if (victim.talkative) {
    self_.holds_until = now() + self_.hold_interval;
    self_.hold_interval = std::min(self_.hold_interval * 4, tuning::last_trial);
  }
  self_.received.fetch_add(mine.size(), std::memory_order_relaxed);
  const own_hold hold(self_.lock);
  while (task_block* task = mine.pop()) {
    // One that has only to leave its family says nothing about the next.
    if (task->resume == resumption::leave) ++self_.spell_received;
    enqueue(self_, *task);
  }
  return true;
}

/// The nearest idle worker that may run some of what waits on `self`.
WEFT_INLINE worker* idle_taker(worker& self, nanoseconds time) noexcept {
  const group_table& groups = self.home.groups;
  for (const unsigned index : self.neighbours) {
    worker& other = *self.home.workers[index];
    if (!other.idle || (other.lock.peek() & worker_lock::mail) != 0) continue;
    if (time < other.abstains_until) continue;
    for (std::size_t id = 0; id < groups.size(); ++id)
      if (groups[id].allows(other) && offers_work(queue_of(self, id))) return &other;
  }
  return nullptr;
}

WEFT_INLINE bool is_gathering(const worker& host, nanoseconds time) noexcept {
  return time < host.gathers_until.load(std::memory_order_relaxed);
}

WEFT_INLINE void judge_spell(worker& self) noexcept {
  const std::uint64_t received = self.received.load(std::memory_order_relaxed);
  // Some may have been stolen back, or be still in the inbox.
  const auto ran = static_cast<std::int64_t>(std::min(
      received - std::exchange(self.spell_received, received), self.turns - self.spell_turn));
  const nanoseconds spent = self.served_at - self.spell_start;
  if (ran < tuning::trifle_sample || spent >= ran * tuning::trifle_time) return;
  const nanoseconds span = std::min(spent * tuning::trifle_abstinence, tuning::longest_abstinence);
  self.abstains_until = std::max<nanoseconds>(self.abstains_until, self.served_at + span);
}

WEFT_INLINE void judge_chattiness(worker& self, nanoseconds time, nanoseconds busy) noexcept {
  constexpr std::uint32_t sample = 64;
  const bool gathering = is_gathering(self, time);
  self.talk_time += busy;
  const std::uint64_t ends = (self.counters.quiet_ends + self.loud_ends) / tuning::ends_per_talk;
  self.budget.add_talk(static_cast<std::uint32_t>(ends - std::exchange(self.ends_heard, ends)));
  const std::uint32_t talk = self.budget.talk();
  if (!gathering && talk < sample && self.talk_time < sample * tuning::talkative_interval) return;
  const bool chatty = gathering || self.talk_time < talk * tuning::chatty_interval;
  // Partners that sleep between hand-offs look slow only because they are apart.
  const nanoseconds waking = std::exchange(self.talk_wakes, 0) * tuning::search_time;
  const bool talkative = chatty || self.talk_time - waking < talk * tuning::talkative_interval;
  if (chatty != self.chatty) self.chatty = self.lock.takes_turns = chatty;
  if (talkative != self.talkative) self.talkative = talkative;
  const auto is_much = [&](std::uint32_t& wakes) {
    return std::exchange(wakes, 0) > talk / tuning::talk_per_crossing;
  };
  self.answers = is_much(self.wakes_sent);
  const bool is_answered = is_much(self.wakes_received);
  const bool entangled = chatty || (talkative && (self.answers || is_answered));
  if (entangled != self.entangled) self.entangled = entangled;
  self.budget.forget_talk();
  self.talk_time = 0;
}

WEFT_INLINE void forget_habits(worker& self) noexcept {
  self.chatty = self.lock.takes_turns = false;
  self.talkative = self.entangled = false;
  self.answers = false;
  self.talk_wakes = self.wakes_sent = 0;
  self.budget.forget_talk();
  self.talk_time = 0;
  self.trial_at = never;
  if (self.home.awake.load(std::memory_order_relaxed) == 0)
    self.home.trial_interval = tuning::first_trial;
  self.hold_interval = tuning::first_trial / 4;
}

WEFT_INLINE void try_splitting(worker& self, nanoseconds time) noexcept {
  if (self.trial_at == never) self.trial_at = time + self.home.trial_interval;
  if (time < self.trial_at) return;
  self.trial_at = never;
  worker* taker = idle_taker(self, time);
  if (taker == nullptr) return;
  self.home.trial_interval = std::min(self.home.trial_interval * 4, tuning::last_trial);
  taker->gathers_until.store(time + tuning::gather_time, std::memory_order_relaxed);
  task_batch batch;
  take_for(self, *taker, share::half, batch);
  hand_over(self, batch, *taker);
}

WEFT_INLINE void scatter(worker& self) noexcept {
  if (self.random.below(2) == 0) return;
  const auto choices = static_cast<std::uint32_t>(self.neighbours.size());
  worker& other = *self.home.workers[self.neighbours[self.random.below(choices)]];
  task_batch batch;
  take_for(self, other, share::half, batch);
  hand_over(self, batch, other);
}

WEFT_INLINE void share_work(worker& self, nanoseconds time, nanoseconds busy) noexcept {
  if (self.neighbours.empty()) return;
  if (self.home.settings.scatter) scatter(self);
  judge_chattiness(self, time, busy);

  // One task in the line is no backlog if it is about to run.
  const bool between_tasks = self.current.get() == nullptr && self.successor == nullptr;
  const bool long_line = self.queue.mobile() > 0 && self.queue.length() > (between_tasks ? 1U : 0U);
  if (long_line && self.chatty) try_splitting(self, time);

  const std::uint32_t fork = self.queue.fork_offer();
  const bool fork_waited = std::exchange(self.backlog_fork, fork) == fork && fork != 0;
  const bool other_groups = self.shelved > (between_tasks && self.queue.empty() ? 1U : 0U);
  if (!fork_waited && (self.chatty || !(long_line || other_groups))) {
    self.backlog_since = never;
  } else if (self.backlog_since == never) {
    self.backlog_since = time;
  } else if (time - self.backlog_since >= tuning::invite_delay && self.home.has_sleepers()) {
    self.backlog_since = time;
    if (worker* taker = idle_taker(self, time)) {
      taker->invited_by.store(&self, std::memory_order_relaxed);
      alert(*taker);
    }
  }
}

WEFT_INLINE bool follow_waker(worker& host, const wait& waiter, nanoseconds time) noexcept {
  task_block& task = *waiter.task;
  if (waiter.waker == nullptr || waiter.waker == &host || !task.mobile) return false;
  worker& waker = *waiter.waker;
  if (!host.home.groups[task.group].allows(waker)) return false;
  if (waiter.hold == wait::standing::returning) {
    // A parent goes on where its child ended, or a steal would move only one step of its work.
    if (host.queue.empty()) return false;
  } else {
    if (!host.entangled || is_gathering(host, time) || time < host.holds_until ||
        !waker.entangled || time < waker.holds_until)
      return false;
    waker.gathers_until.store(time + tuning::gather_time, std::memory_order_relaxed);
  }
  task_batch one;
  one.push(task);
  hand_over(host, one, waker);
  return true;
}

}  // namespace weft::detail
