#pragma once

// One group's ready tasks on one worker, as plain data under the worker's lock.
//
// Yielded, woken and spawned tasks stand in a line, first in, first out. The children of
// `when_all` are forks: the worker takes the newest, so recursion needs memory by its depth, and
// thieves take the oldest, which is the largest. Forks go first, but each service starts a round in
// which the line has precedence, and a fork that stays buried is moved to the line.
//
// Rejected: a slot for a just-woken partner. It needs a cap and its own rule for stealing, and a
// line that holds only the partner is as fast.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <weft/detail/base/published.hpp>
#include <weft/detail/sched/task_block.hpp>

namespace weft::detail {

/// Tasks on their way between queues, oldest first.
class task_batch {
 public:
  bool empty() const noexcept { return first_ == nullptr; }
  std::uint32_t size() const noexcept { return size_; }

  void push(task_block& task) noexcept {
    task.next = nullptr;
    (first_ != nullptr ? last_->next : first_) = &task;
    last_ = &task;
    ++size_;
  }

  task_block* pop() noexcept {
    if (first_ == nullptr) return nullptr;
    --size_;
    return std::exchange(first_, first_->next);
  }

 private:
  task_block* first_ = nullptr;
  task_block* last_ = nullptr;
  std::uint32_t size_ = 0;
};

class run_queue : immovable {
 public:
  bool empty() const noexcept { return first_ == nullptr && newest_fork_ == nullptr; }
  WEFT_HOT bool has_forks() const noexcept { return newest_fork_ != nullptr; }
  WEFT_HOT bool in_round() const noexcept { return round_ != 0 && first_ != nullptr; }

  /// The first in the line, or null.
  const task_block* front() const noexcept { return first_; }

  /// Hints for any thread: the tasks in the line, those of them that are not pinned, and a number
  /// that is not 0, and stays the same, while one fork waits that could be stolen.
  std::uint32_t length() const noexcept { return static_cast<std::uint32_t>(counts_); }
  std::uint32_t mobile() const noexcept { return static_cast<std::uint32_t>(counts_ >> 32); }
  std::uint32_t fork_offer() const noexcept { return fork_offer_; }

  WEFT_HOT void push(task_block& task) noexcept {
    link(task);
    counts_ += count_of(task);
  }

  /// The same for a task that is known not to be pinned.
  WEFT_HOT void push_mobile(task_block& task) noexcept {
    link(task);
    counts_ += one_mobile;
  }

  /// `push` and then `pop`, for a queue with no forks.
  WEFT_HOT task_block& rotate(task_block& task) noexcept {
    task_block* first = first_;
    if (first == nullptr) [[unlikely]]
      return task;
    link(task);
    first_ = first->next;
    if (task.mobile != first->mobile) [[unlikely]]
      counts_ += count_of(task) - count_of(*first);
    return *first;
  }

  WEFT_HOT task_block* pop() noexcept {
    if (has_forks()) [[unlikely]] {
      if (!in_round()) return &pop_fork();
      --round_;
    }
    return first_ != nullptr ? &unlink(first_) : nullptr;
  }

  WEFT_HOT void push_fork(task_block& task) noexcept {
    if (fork_offer_ == 0 && task.mobile) [[unlikely]]
      renew_offer();
    task.next = newest_fork_;
    (newest_fork_ != nullptr ? newest_fork_->newer : oldest_fork_) = &task;
    newest_fork_ = &task;
  }

  /// Takes `task` if it is the newest fork.
  WEFT_HOT bool take_fork(const task_block& task) noexcept {
    if (newest_fork_ != &task) [[unlikely]]
      return false;
    pop_fork();
    return true;
  }

  /// Gives the line precedence for as many turns as it is long now.
  void start_round() noexcept { round_ = length(); }

  /// Puts a task that was due to run next at the end of the line, and counts that to the round.
  void defer(task_block& task) noexcept {
    push(task);
    if (!has_forks()) --round_;
  }

  /// Moves the unstarted siblings of a task that yields to the line, so that it goes behind them.
  void line_up_siblings(const task_block& task) noexcept {
    while (has_forks() && newest_fork_->parent == task.parent) push(pop_fork());
  }

  /// Called at each tick. Each fork that is dug up starts another branch of a recursion, so the
  /// patience grows: memory then follows the square root of the time.
  void age_forks() noexcept {
    if (!has_forks() || ++fork_age_ <= fork_patience_) return;
    fork_age_ = 0;
    const std::uint32_t patience = fork_patience_;
    task_batch siblings;
    take_forks(*oldest_fork_, oldest_siblings(*oldest_fork_, dig_limit), siblings);
    while (task_block* task = siblings.pop()) push(*task);
    if (has_forks()) fork_patience_ = patience + 1;
  }

  /// Takes up to `limit` tasks that are not pinned from the front of the line.
  void take_from_line(std::uint32_t limit, task_batch& taken) noexcept {
    limit = std::min(limit, mobile());
    for (task_block** link = &first_; limit > 0; --limit) {
      while (!(*link)->mobile) link = &(*link)->next;
      taken.push(unlink(*link));
    }
  }

  /// Takes the oldest fork that is not pinned, and half of its siblings, up to `limit`.
  void take_oldest_forks(std::uint32_t limit, task_batch& taken) noexcept {
    task_block* oldest = has_forks() ? oldest_fork_ : nullptr;
    while (oldest != nullptr && !oldest->mobile) oldest = newer_than(*oldest);
    fork_offer_ = 0;
    if (oldest == nullptr) return;
    take_forks(*oldest, (oldest_siblings(*oldest, 2 * limit) + 1) / 2, taken);
    if (has_forks()) renew_offer();
  }

  /// Takes the tasks that `wanted` accepts, pinned or not, until `taken` holds `limit`.
  template <class Test>
  void take_if(Test wanted, std::uint32_t limit, task_batch& taken) noexcept {
    for (task_block* older = newest_fork_; older != nullptr && taken.size() < limit;)
      if (task_block& fork = *std::exchange(older, older->next); wanted(fork))
        take_forks(fork, 1, taken);
    task_block** link = &first_;
    for (std::uint32_t left = length(); left > 0 && taken.size() < limit; --left) {
      if (wanted(**link)) {
        taken.push(unlink(*link));
      } else {
        link = &(*link)->next;
      }
    }
  }

  /// For a simulator, as is the next; both give the task to run in place of `due`. If `may_go`
  /// accepts the task at `position` in the line, it is taken and `due` goes to the front.
  template <class Test>
  task_block& overtake(task_block& due, std::uint32_t position, Test may_go) noexcept {
    task_block** link = &first_;
    while (position-- > 0) link = &(*link)->next;
    if (!may_go(**link)) return due;
    task_block& chosen = unlink(*link);
    due.next = std::exchange(first_, &due);
    if (due.next == nullptr) end_ = &due.next;
    counts_ += count_of(due);
    return chosen;
  }

  /// Exchanges `due`, which has not started, with the sibling that `choice` picks, or with none.
  task_block& swap_with_sibling(task_block& due, std::uint32_t choice) noexcept {
    std::uint32_t siblings = 0;
    for (const task_block* fork = newest_fork_;
         fork != nullptr && fork->parent == due.parent && siblings < dig_limit; fork = fork->next)
      ++siblings;
    choice %= siblings + 1;
    if (choice == siblings) return due;
    task_block** link = &newest_fork_;
    while (choice-- > 0) link = &(*link)->next;
    due.newer = newer_than(**link);
    task_block& chosen = *std::exchange(*link, &due);
    due.next = chosen.next;
    (due.next != nullptr ? due.next->newer : oldest_fork_) = &due;
    return chosen;
  }

  /// Moves all but the first `count` of the line to `aside`, which is empty. It takes no time for
  /// those that it moves.
  void set_aside(std::uint32_t count, run_queue& aside) noexcept {
    task_block** link = &first_;
    std::uint64_t kept = 0;
    for (; link != end_ && count > 0; --count, link = &(*link)->next) kept += count_of(**link);
    if (link == end_) return;
    aside.first_ = std::exchange(*link, nullptr);
    aside.end_ = std::exchange(end_, link);
    aside.counts_ = std::exchange(counts_, kept) - kept;
  }

  /// Appends what `set_aside` has moved.
  void take_back(run_queue& aside) noexcept {
    if (aside.first_ == nullptr) return;
    *std::exchange(end_, aside.end_) = aside.first_;
    counts_ += aside.counts_;
  }

  /// Hands everything to an empty queue.
  void move_to(run_queue& other) noexcept {
    other.first_ = std::exchange(first_, nullptr);
    other.end_ = other.first_ != nullptr ? end_ : &other.first_;
    end_ = &first_;
    other.newest_fork_ = std::exchange(newest_fork_, nullptr);
    other.oldest_fork_ = oldest_fork_;
    other.counts_ = std::exchange(counts_, 0);
    other.fork_offer_ = std::exchange(fork_offer_, 0);
    other.round_ = std::exchange(round_, 0);
    other.fork_age_ = std::exchange(fork_age_, 0);
    other.fork_patience_ = std::exchange(fork_patience_, 1);
  }

 private:
  static constexpr std::uint32_t dig_limit = 64;

  static constexpr std::uint64_t one_mobile = 1 + (std::uint64_t{1} << 32);

  WEFT_HOT static std::uint64_t count_of(const task_block& task) noexcept {
    return 1 + (std::uint64_t{task.mobile} << 32);
  }

  WEFT_HOT void link(task_block& task) noexcept {
    *end_ = &task;
    end_ = &task.next;
  }

  WEFT_HOT task_block& unlink(task_block*& link) noexcept {
    task_block& task = *link;
    if (end_ == &task.next) [[unlikely]] {
      end_ = &link;
      link = nullptr;
    } else {
      link = task.next;
    }
    counts_ -= count_of(task);
    return task;
  }

  WEFT_HOT task_block& pop_fork() noexcept {
    task_block& task = *newest_fork_;
    newest_fork_ = task.next;
    if (!has_forks()) forget_forks();
    return task;
  }

  WEFT_HOT void forget_forks() noexcept {
    fork_offer_ = 0;
    fork_age_ = 0;
    fork_patience_ = 1;
  }

  WEFT_HOT void renew_offer() noexcept { fork_offer_ = offers_ += 2; }

  task_block* newer_than(const task_block& fork) const noexcept {
    return &fork == newest_fork_ ? nullptr : fork.newer;
  }

  std::uint32_t oldest_siblings(const task_block& oldest, std::uint32_t limit) const noexcept {
    std::uint32_t count = 0;
    for (const task_block* fork = &oldest;
         fork != nullptr && fork->parent == oldest.parent && count < limit;
         fork = newer_than(*fork))
      ++count;
    return count;
  }

  /// Takes `count` forks from `oldest` upwards, in the order in which they would have run.
  void take_forks(task_block& oldest, std::uint32_t count, task_batch& taken) noexcept {
    task_block* older = oldest.next;
    task_block* last = &oldest;
    while (--count > 0) last = last->newer;
    task_block* newer = newer_than(*last);
    (newer != nullptr ? newer->next : newest_fork_) = older;
    (older != nullptr ? older->newer : oldest_fork_) = newer;
    while (last != older) taken.push(*std::exchange(last, last->next));
    if (!has_forks()) forget_forks();
  }

  task_block* first_ = nullptr;        // The last one's `next` has no value: `end_` points to it.
  task_block* newest_fork_ = nullptr;  // From here `next` leads to older forks, `newer` back.
  task_block** end_ = &first_;  // Not beside `first_`: GCC would write both as one slow vector.
  task_block* oldest_fork_ = nullptr;
  published<std::uint64_t> counts_;
  published<std::uint32_t> fork_offer_;
  std::uint32_t offers_ = 1;
  std::uint32_t round_ = 0;
  std::uint32_t fork_age_ = 0;
  std::uint32_t fork_patience_ = 1;
};

}  // namespace weft::detail
