#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <weft/detail/base/ring_buffer.hpp>
#include <weft/detail/sched/diversion.hpp>
#include <weft/observe/task_walk.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

WEFT_INLINE bool task_view::read_awaits(std::vector<std::source_location>& places) const {
  constexpr std::size_t limit = 1024;
  places.clear();
  const std::source_location latest = task.location;
  if (latest.line() != 0) places.push_back(latest);
  if (!has_frames) return true;
  const call_site* site = task.frame->caller;
  // A forced yield at a call leaves the callee, which has awaited nothing yet, as the innermost.
  if (site != nullptr && state == status::ready && is_same_line(site->location, latest))
    places.pop_back();
  for (; site != nullptr && places.size() < limit; site = site->frame->caller)
    places.push_back(site->location);
  return site == nullptr;
}

/// A place in a family. It is never queued, and a cancel only sets its flag.
class bookmark final : public task_block {
 public:
  explicit bookmark(pool& home) noexcept {
    owner = home.workers.front().get();
    parent = nullptr;
  }
  ~bookmark() {
    if (parent == nullptr) return;
    guard held(parent->lock(), current_worker(), guard::unbiased);
    leave(held);
  }

  bool is_placed() const noexcept { return parent != nullptr; }

  // These are all under the family's lock.

  void place_in(family& members) noexcept {
    if (!members.members_.empty()) members.found_with(*this);
  }

  task_block* unread() const noexcept {
    return parent->members_.front() == this ? nullptr : previous_sibling;
  }

  void pass(task_block& member) noexcept {
    parent->members_.remove(*this);
    parent->members_.insert_before(member, *this);
  }

  void leave(guard& held) noexcept {
    family& left = *std::exchange(parent, nullptr);
    left.members_.remove(*this);
    if (!left.members_.empty() || left.guardian_ == nullptr) return;
    left.closed_ = left.cancelled_ = true;
    held.wake(*left.guardian_);
  }

  std::size_t tag = no_tag;
  const char* guardian_name = nullptr;

 private:
  void start() noexcept override {}
  void finish(worker& /*self*/) noexcept override {}
};

class task_walk : immovable {
 public:
  task_walk(pool& home, const task_visitor& visitor) noexcept : pool_(home), visitor_(visitor) {}

  WEFT_COLD void run() {
    pool_.for_each_root([this](family& roots) {
      bookmark& mark = new_mark();
      const guard held(roots.lock(), self_, guard::unbiased);
      mark.place_in(roots);
    });
    for (backoff wait; !marks_.empty();) {
      std::unique_ptr<bookmark> mark = std::move(marks_[0]);
      marks_.pop();
      if (mark->is_placed() && !read_batch(*mark)) wait.pause();
      if (mark->is_placed()) marks_.push(std::move(mark));
    }
  }

 private:
  /// Tasks for each hold of a lock, which bounds how long a worker is kept waiting.
  static constexpr int batch = 128;

  WEFT_COLD bookmark& new_mark() {
    marks_.push(std::make_unique<bookmark>(pool_));
    return *marks_[marks_.size() - 1];
  }

  /// False if it could read nothing.
  bool read_batch(bookmark& mark) {
    guard held(mark.parent->lock(), self_, guard::unbiased);
    std::optional<lock_hold> hold;
    worker* host = nullptr;
    for (int count = 0; task_block* task = mark.unread(); ++count) {
      if (count == batch) return true;
      for (worker* owner; (owner = task->owner.load(std::memory_order_acquire)) != host;) {
        hold.emplace(owner->lock, lock_of(self_));
        host = owner;
      }
      if (!read_task(*host, *task, mark)) return count > 0;
      mark.pass(*task);
    }
    mark.leave(held);
    return true;
  }

  /// False, with nothing visited, if the lock of the task's children is taken.
  bool read_task(worker& host, task_block& task, const bookmark& mark) {
    using status = task_view::status;
    task_view seen{task, status::waiting, true, name_of(task) == mark.guardian_name, mark.tag};
    if (task.state == task_block::phase::active) {
      const task_block* current = is_buried(host, task) ? &task : host.current.get();
      // Without a current task, this may be the one that has ended and waits to leave its family.
      const bool queued = current != &task && current != nullptr;
      if (queued && task.resume == resumption::leave) return true;  // It has ended.
      seen.state = current == &task ? status::running : status::ready;
      if (queued && task.resume == resumption::start) seen.state = status::unstarted;
      seen.has_frames = queued && seen.state == status::ready;
    }
    const bool in_wait =
        seen.state == status::waiting || (seen.has_frames && task.resume == resumption::withdraw);
    family* children = in_wait ? task.waiting->children() : nullptr;
    if (children == nullptr) {
      visitor_(seen);
      return true;
    }
    bookmark& below = new_mark();
    if (!children->lock().try_lock_under(host.lock, lock_of(self_))) return false;
    below.place_in(*children);
    children->lock().unlock();
    below.guardian_name = name_of(task);
    below.tag = visitor_(seen);
    return true;
  }

  pool& pool_;
  const task_visitor& visitor_;
  worker* const self_ = current_worker();
  ring_buffer<std::unique_ptr<bookmark>> marks_;
};

WEFT_PROCESS_WIDE inline std::mutex one_walk;

WEFT_COLD WEFT_INLINE void walk_tasks(pool& home, const task_visitor& visitor) {
  if (worker* self = current_worker()) self->lock.fence();  // Another walk may need this worker.
  const std::lock_guard lock(one_walk);
  task_walk(home, visitor).run();
}

}  // namespace weft::detail
