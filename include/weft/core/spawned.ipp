#pragma once

#include <memory>
#include <string>
#include <weft/core/spawned.hpp>
#include <weft/detail/os/system_calls.hpp>
#include <weft/detail/sched/thread_wait.hpp>

namespace weft::detail {

/// The context of a task that may outlive the one that it inherits from.
struct owned_context : context {
  std::shared_ptr<const local_value> kept_locals;
  std::string kept_name;
};

[[gnu::noinline]] WEFT_INLINE void spawned::launch(worker* self, pool& home, family& members,
                                                   const task_block* guardian,
                                                   const spawn_options* options) {
  static constexpr spawn_options defaults{};
  const spawn_options& chosen = options != nullptr ? *options : defaults;
  const task_block* spawner = self != nullptr ? self->current.get() : nullptr;
  inherited = guardian != nullptr ? guardian->inherited : nullptr;
  const bool inside = self != nullptr && &self->home == &home;
  try {
    if (chosen.group) {
      if (chosen.group.record().home != &home) misuse("this group belongs to another executor");
      group = chosen.group.record().id;
    } else if (const task_block* model = inside && spawner != nullptr ? spawner : guardian) {
      group = model->group;
    }
    choose_worker(inside ? self : nullptr, home, guardian, chosen.worker);
    inherit_context(spawner, chosen.name);
  } catch (...) {
    drop_work();
    delete this;
    throw;
  }
  location = spawner != nullptr ? spawner->location.get() : std::source_location();
  if (inside && group == self->group) {
    ++self->counters.spawned;
  } else {
    home.groups[group].newcomers.fetch_add(1, std::memory_order_relaxed);
  }
  if (self != nullptr && &host() != self) lock.drop_bias(self->lock);  // Nobody else has it yet.
  if (!members.launch(self, *this)) refuse();
}

WEFT_INLINE void spawned::choose_worker(worker* self, pool& home, const task_block* guardian,
                                        std::optional<std::size_t> pin) {
  if (!pin && guardian != nullptr && !guardian->mobile) pin = guardian->host().index;
  if (pin) {
    self = &home.pin_to(*pin, group);
    mobile = false;
  } else if (self == nullptr || !home.groups[group].allows(*self)) {
    self = &home.place(group);
  }
  owner.store(self, std::memory_order_relaxed);
}

WEFT_INLINE void spawned::inherit_context(const task_block* spawner, std::string_view name) {
  const context base = inherited != nullptr ? *inherited : context{};
  const local_value* locals = base.locals;
  if (spawner != nullptr) locals = spawner->inherited ? spawner->inherited->locals : nullptr;
  if (name.empty() && locals == base.locals) return;

  auto own = std::make_unique<owned_context>();
  own->deadline = base.deadline;
  own->locals = locals;
  if (locals != nullptr) own->kept_locals = locals->shared_from_this();
  own->kept_name = name;
  own->name = name.empty() ? base.name : own->kept_name.c_str();
  inherited = own.release();
  change(owns_context, 0);
}

WEFT_INLINE const char* spawned::own_name() const noexcept {
  if (!has(owns_context)) return nullptr;
  const std::string& name = static_cast<const owned_context*>(inherited)->kept_name;
  return name.empty() ? nullptr : name.c_str();
}

WEFT_INLINE void spawned::free_context() noexcept {
  delete static_cast<const owned_context*>(inherited);
}

[[gnu::cold]] WEFT_INLINE void spawned::refuse() noexcept {
  host().home.refused.fetch_add(1, std::memory_order_relaxed);
  drop_work();
  end = ending::cancelled;
  change(finished, in_family);
}

WEFT_INLINE void spawned::cancel() noexcept {
  if (done()) return;
  worker* self = current_worker();
  const guard held(lock, self, guard::unbiased);
  if (!is_done()) canceller(self).cancel(*this);
}

/// Counts the callers of `keep`, for which the block has no room. Until the task ends it stands
/// first among the joiners, where later callers find it, and owns itself.
class spawned::keeper final : public wait {
 public:
  explicit keeper(spawned& block) noexcept : block_(block) {}
  ~keeper() { block_.let_go(current_worker(), kept); }

  bool withdraw(worker& /*self*/) noexcept override { return false; }
  std::string describe() const override { return {}; }
  void notify_thread() noexcept override { const auto last_use = std::move(itself); }

  std::shared_ptr<keeper> itself;

 private:
  spawned& block_;
};

WEFT_INLINE std::shared_ptr<const void> spawned::keep() {
  const guard held(lock, current_worker(), guard::unbiased);
  if (is_done()) return nullptr;
  if (!has(kept)) {
    const auto made = std::make_shared<keeper>(*this);
    made->itself = made;
    joiners.add_first(*made);
    change(kept, 0);
  }
  return static_cast<keeper*>(joiners.front())->itself;
}

WEFT_INLINE void spawned::block_until_done() {
  if (current_worker() != nullptr)
    misuse("join_handle::get() would block a worker; in a task, co_await the handle");
  if (!done()) current_calls().require_kernel("blocking a thread in join_handle::get()");
  thread_wait waiter;
  {
    const guard held(lock, current_worker());  // Given a plain null, GCC warns at -O1.
    if (is_done()) return;
    joiners.add(waiter);
  }
  waiter.block();
}

[[gnu::noinline]] WEFT_INLINE bool spawned::conclude_quietly(worker& self) noexcept {
  const auto is_simple = [&] {
    if (!lock.is_biased_to(self.lock_id) ||
        flags_.load(std::memory_order_relaxed) != (has_handle | in_family))
      return false;
    const wait* joiner = joiners.front();
    return joiner == nullptr || (joiner->next == nullptr && joiner->hold == wait::standing::alone &&
                                 !self.traced && joiner->task != nullptr &&
                                 joiner->task->owner.load(std::memory_order_acquire) == &self);
  };
  if (end != ending::normal || !parent->leave_quietly(self, *this, is_simple)) return false;
  flags_.store(has_handle | finished, std::memory_order_relaxed);
  if (wait* joiner = joiners.front(); joiner != nullptr && joiners.take_front(true))
    wake_here(self, *joiner);
  self.next_step = step::finished;
  return true;
}

[[gnu::noinline]] WEFT_INLINE void spawned::conclude(worker& self) noexcept {
  ++self.loud_ends;
  self.next_step = step::settled;
  ++self.counters.finished;  // Here, so that whoever has the result finds the task counted out.
  if (end == ending::failed)
    sink = parent->supervised() ? nullptr : self.home.errors->share().release();
  const bool watched = guard::run(lock, &self, true, [this](guard& held) WEFT_HOT_LAMBDA {
    change(finished, 0);
    joiners.wake_all(held);
    return has(has_handle);
  });
  if (!watched) drop_outcome(false);  // First, as it may borrow from the scope.
  if (!parent->leave_later(self, *this)) depart(self);
}

WEFT_INLINE void spawned::depart(worker& self) noexcept {
  self.next_step = step::settled;
  parent->leave(self, *this, true);
  let_go(&self, in_family);
}

[[gnu::noinline]] WEFT_INLINE void spawned::dispose(worker* self, bool observed,
                                                    bool last) noexcept {
  if (last && end == ending::normal) return delete this;
  drop_outcome(observed);
  let_go(self, has_handle);
}

WEFT_INLINE void spawned::drop_outcome(bool observed) noexcept {
  drop_result();
  if (end != ending::failed) [[likely]]
    return;
  const error_sink::reference errors(sink);
  if (errors && !observed) errors->report(describe_task(*this), error, false);
  error.~exception_ptr();
}

WEFT_INLINE void spawned::let_go(worker* self, flag side) noexcept {
  const bool last = guard::run(lock, self, true, [this, side](guard& /*held*/) WEFT_HOT_LAMBDA {
    change(0, side);
    return !has(has_handle | in_family | kept);
  });
  if (last) delete this;
}

}  // namespace weft::detail
