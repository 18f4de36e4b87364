#pragma once

#include <cxxabi.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <weft/core/drain.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/sched/loop.hpp>
#include <weft/detail/sched/steal.hpp>

namespace weft::detail {

/// A task keeps its ancestors alive, and their links are constant.
WEFT_INLINE const task_block* root_of(const task_block* task) noexcept {
  while (task != nullptr && task->parent->supervised()) task = task->parent->guardian()->task;
  return task;
}

WEFT_COLD WEFT_INLINE void cancel_and_drain(worker& self, spawned& target) noexcept {
  if (root_of(self.current) == &target) return target.cancel();
  for (const auto& each : self.home.workers) {
    if (each.get() != &self && !self.home.drain_driver) continue;  // Only those share one stack.
    for (const diversion* below = each->diverted; below != nullptr; below = below->outer)
      if (root_of(below->caller) == &target)
        fatal(
            "a generator was destroyed while it waited, lower on the same stack, in the destructor "
            "of another. Have it await the other's close() first");
  }
  drain ending(self, target);
  target.cancel();
  self.home.drain_driver ? self.home.drain_driver(ending) : ending.wait();
}

WEFT_COLD WEFT_INLINE drain::drain(worker& self, spawned& target) noexcept
    : self_(self), target_(target) {
  void* state = abi::__cxa_get_globals();
  std::memcpy(&exceptions_, state, sizeof exceptions_);
  std::memset(state, 0, sizeof exceptions_);
  const own_hold hold(self.lock);
  outer = self.diverted;
  caller = self.current;
  group = running_group(self);
  const task_block* root = root_of(caller);
  self.home.for_each_root(root_kind::steps, [&](const family& steps) {
    if (root != nullptr && root->parent == &steps) buries_generator_ = true;
  });
  if (outer == nullptr) {
    if (!self.queue.empty()) ++self.shelved;
    self.queue.move_to(self.shelf[group]);
    self.group = no_group;
  }
  switch_to(this);
}

WEFT_COLD WEFT_INLINE drain::~drain() {
  const own_hold hold(self_.lock);
  if (self_.current != caller) self_.queue.push(*self_.current);
  self_.current = caller;
  switch_to(outer);
  if (outer == nullptr) {
    self_.shelf[group].move_to(self_.queue);
    self_.old_line = self_.queue.length();
    if (!self_.queue.empty()) self_.shelved -= 1;
    self_.group = group;
  }
  self_.serve_at_turn = 0;  // The services in here chose no group.
  self_.successor = successor_;
  self_.next_step = next_step_;
  self_.budget.set(budget_);
  self_.stack_limit = stack_limit_;
  std::memcpy(static_cast<void*>(abi::__cxa_get_globals()), &exceptions_, sizeof exceptions_);
}

/// Inside. What is left in the queue is sorted anew.
WEFT_INLINE void drain::switch_to(diversion* next) noexcept {
  task_batch left;
  while (task_block* task = self_.queue.pop()) left.push(*task);
  self_.diverted = next;
  while (task_block* task = left.pop()) shelve(self_, *task);
}

WEFT_INLINE bool drain::wants(worker& host, const task_block& task) const noexcept {
  return leads_to_target(host, task, most_joins, nullptr);
}

/// The caller holds the lock of `locked`. Another root's is only tried, which also ends a cycle; a
/// task that is overlooked for that is found by a later search.
WEFT_INLINE bool drain::leads_to_target(worker& host, const task_block& task, unsigned joins,
                                        const task_block* locked) const noexcept {
  auto* root = static_cast<spawned*>(const_cast<task_block*>(root_of(&task)));
  if (root == &target_) return true;
  if (joins == 0 || (root != locked && !root->lock.try_lock_in_passing(host.lock))) return false;
  const bool joined = root->joiners.any_task(
      [&](const task_block& joiner) { return leads_to_target(host, joiner, joins - 1, nullptr); });
  if (root != locked) root->lock.unlock();
  return joined;
}

WEFT_INLINE bool drain::take_cancelled(worker& host, task_block& task) noexcept {
  // Within a pool, a root is cancelled only through its handle, under its own lock.
  if (&host.home != &self_.home || !leads_to_target(host, task, most_joins, &task)) return false;
  if (task.state == task_block::phase::parked_firmly) return false;
  if (task.state != task_block::phase::active) {
    unpark(host, task, resumption::withdraw);
    fetch(host, task);
  } else if (host.current != &task && is_to_fetch(host, task)) {
    search(host, task.group, 1, [&](const task_block& each) { return &each == &task; });
  }
  return true;
}

WEFT_INLINE bool drain::may_come(const worker& host, const task_block& task) const noexcept {
  return &host != &self_ && task.mobile && self_.home.groups[task.group].allows(self_);
}

/// Whether a wanted task would run sooner for leaving its queue.
WEFT_INLINE bool drain::is_to_fetch(const worker& host, const task_block& task) const noexcept {
  return host.diverted != nullptr || may_come(host, task);
}

/// Under `host`'s lock: fetches up to `limit` of one group's ready tasks.
template <class Test>
void drain::search(worker& host, std::size_t id, std::uint32_t limit, Test wanted) noexcept {
  run_queue& queue = queue_of(host, id);
  task_batch found;
  queue.take_if(wanted, limit, found);
  if (found.empty()) return;
  if (&queue != &host.queue && queue.empty()) host.shelved -= 1;
  gap_ = first_gap;
  while (task_block* task = found.pop()) fetch(host, *task);
}

/// Under `host`'s lock, for a wanted task that is ready and in no queue.
WEFT_INLINE void drain::fetch(worker& host, task_block& task) noexcept {
  if (may_come(host, task)) {
    task_batch one;
    one.push(task);
    hand_over(host, one, self_);
  } else if (host.diverted != nullptr) {
    host.queue.push(task);
  } else {
    enqueue(host, task);
  }
}

WEFT_COLD WEFT_INLINE void drain::look_around(bool in_queues) noexcept {
  // A driver's workers sleep in no reactor, and hold their next task without running it.
  const bool driven = static_cast<bool>(self_.home.drain_driver);
  for (const auto& each : self_.home.workers) {
    worker& host = *each;
    const bool has_news = (host.lock.peek() & worker_lock::mail) != 0 || host.io->has_work() ||
                          host.next_deadline <= now();
    if (host.idle && !has_news) continue;
    const visit inside(host, &self_);
    if (driven || (host.lock.peek() & worker_lock::asleep) == 0) collect(host, now());
    const auto wanted = [&](const task_block& task) {
      return is_to_fetch(host, task) && wants(host, task);
    };
    if (driven && host.diverted == nullptr && host.current && wanted(*host.current))
      fetch(host, *std::exchange(host.current, nullptr));
    for (std::size_t id = 0; in_queues && id < host.home.groups.size(); ++id)
      search(host, id, UINT32_MAX, wanted);
  }
}

/// Inside. At most once a tick, to the nearest worker that is idle or keeps up with its own tasks.
WEFT_COLD WEFT_INLINE void drain::give_shelf_away(nanoseconds time) noexcept {
  const nanoseconds tick = self_.home.tick_period();
  if (!self_.home.settings.rescue || time - gave_at_ < tick) return;
  gave_at_ = time;
  for (const unsigned other : self_.neighbours) {
    worker& helper = *self_.home.workers[other];
    if (helper.group == no_group || (!helper.idle && time - helper.served_at > 2 * tick)) continue;
    task_batch batch;
    take_for(self_, helper, share::all, batch);
    hand_over(self_, batch, helper);
  }
}

WEFT_COLD WEFT_INLINE void drain::lose_patience() noexcept {
  patient_until_ = never;
  if (is_over()) return;
  unsigned depth = 1;
  for (const diversion* below = outer; below != nullptr; below = below->outer) ++depth;
  admits_all_ = depth < deepest && !buries_generator_;
  std::fputs(format("weft: {} has held worker {} for a second in the destructor of a running "
                    "generator; {}. Await the generator's close() first\n",
                    {caller != nullptr ? describe_task(*caller) : "a task", self_.index,
                     admits_all_ ? "other tasks now run inside that destructor"
                                 : "other tasks cannot run inside this one, so it may hang"})
                 .c_str(),
             stderr);
}

WEFT_COLD WEFT_INLINE const task_block* drain::run_one(nanoseconds time) noexcept {
  if (time >= patient_until_) lose_patience();
  const bool admits = admits_all_ && !is_over();
  {
    const own_hold hold(self_.lock);
    // It does not count as a service, so a worker that only waits looks as stuck as it is.
    if (self_.current == caller && self_.queue.empty()) collect(self_, time);
    for (std::size_t id = 0; admits && id < self_.home.groups.size(); ++id) {
      if (self_.shelf[id].empty()) continue;
      self_.queue.push(*self_.shelf[id].pop());
      if (self_.shelf[id].empty()) self_.shelved -= 1;
    }
    if (self_.current == caller) {
      if (self_.queue.empty()) return nullptr;
      self_.current = self_.queue.pop();
      self_.budget.refill();
    }
    give_shelf_away(time);
  }
  const task_block* task = self_.current;
  run_one_task(self_);
  if (self_.current == nullptr) self_.current = caller;  // Or the watcher would rescue nothing.
  return task;
}

WEFT_COLD WEFT_INLINE void drain::wait() noexcept {
  nanoseconds time = began_;
  nanoseconds searched_at = time;
  nanoseconds ran_at = time;
  for (backoff pace; !is_over();) {
    // A long turn is progress, and a stopped process is nobody's fault.
    const nanoseconds before = std::exchange(time, now());
    if (time - before > last_gap) patient_until_ = after(patient_until_, time - before);
    const bool ran = run_one(time) != nullptr;
    if (ran) {
      ran_at = time;
      pace = {};
    }
    if (time - std::max(searched_at, ran_at) >= gap_ || time - searched_at >= last_gap) {
      gap_ = std::min(gap_ * 2, last_gap);
      look_around(true);
      searched_at = now();
    } else if (!ran) {
      self_.lock.fence();
      pace.pause();
    }
  }
}

}  // namespace weft::detail
