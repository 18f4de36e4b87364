#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <weft/core/group.hpp>
#include <weft/core/work.hpp>

namespace weft {

/// How to start a task. What is left out is inherited.
struct spawn_options {
  std::string_view name{};  ///< For dumps and reports. It is copied.
  weft::group group{};
  std::optional<std::size_t> worker{};  ///< Pins the task, and its structured children, there.
};

namespace detail {

/// A task whose block is on the heap, shared with a join handle. Whichever lets go last frees it.
class spawned : public task_block, public cache_allocated {
 public:
  virtual ~spawned() {
    if (has(owns_context)) [[unlikely]]
      free_context();
  }

  /// Starts the task in `members`. `guardian` is the task that waits for that family, if any, and
  /// `options` may be null. If this throws, the block is gone.
  WEFT_HOT void launch(worker* self, pool& home, family& members, const task_block* guardian,
                       const spawn_options* options) {
    const task_block* spawner = self != nullptr ? self->current.get() : nullptr;
    inherited = guardian != nullptr ? guardian->inherited : nullptr;
    if (options == nullptr && spawner != nullptr && &self->home == &home &&
        spawner->inherited == inherited && (guardian == nullptr || guardian->mobile)) [[likely]] {
      group = spawner->group;
      location = spawner->location;
      owner.store(self, std::memory_order_relaxed);
      ++self->counters.spawned;
    } else {
      prepare(self, home, guardian, options);
    }
    if (!members.launch(self, *this)) [[unlikely]]
      refuse();
  }

  void drop_bias(const worker_lock& held) noexcept override { lock.drop_bias(held); }

  // The handle's side. Any thread.

  bool done() noexcept {
    const guard held(lock, current_worker());
    return is_done();
  }
  void cancel() noexcept;
  void block_until_done();

  /// Gives the block up. An error that was not `observed` is reported.
  WEFT_HOT void release(bool observed) noexcept {
    worker* self = current_worker();
    {
      const guard held(lock, self);
      if (!is_done()) {
        flags_ &= static_cast<std::uint8_t>(~has_handle);
        return;
      }
    }
    dispose(observed);
    let_go(self, has_handle);
  }

  /// Under `lock`.
  WEFT_HOT bool is_done() const noexcept { return has(finished); }

  waiter_list joiners;
  [[no_unique_address]] adaptive_lock lock;

 protected:
  WEFT_HOT explicit spawned(worker* self) noexcept : lock(self != nullptr ? self->lock_id : 0) {}

  virtual void drop_work() noexcept = 0;
  virtual void drop_result() noexcept = 0;

  /// The end of `finish`, once the work is gone. True if the caller must dispose of the result,
  /// leave the family and free the block, because there is no handle.
  WEFT_HOT bool publish(worker& self) noexcept {
    if (end == ending::failed) [[unlikely]]
      sink = parent->supervised() ? nullptr : self.home.errors->share().release();
    {
      guard held(lock, &self);
      if (!has(has_handle)) return true;
      flags_ |= finished;
      joiners.wake_all(held);
    }
    parent->leave(self, *this);
    let_go(&self, in_family);
    return false;
  }

  void dispose_of_error(bool observed) noexcept;

 private:
  enum flag : std::uint8_t { has_handle = 1, in_family = 2, finished = 4, owns_context = 8 };

  WEFT_HOT bool has(flag wanted) const noexcept { return (flags_ & wanted) != 0; }

  WEFT_HOT void dispose(bool observed) noexcept {
    drop_result();
    if (end == ending::failed) dispose_of_error(observed);
  }

  WEFT_HOT void let_go(worker* self, flag side) noexcept {
    {
      const guard held(lock, self);
      flags_ &= static_cast<std::uint8_t>(~side);
      if (has(has_handle) || has(in_family)) return;
    }
    delete this;
  }

  void prepare(worker* self, pool& home, const task_block* guardian, const spawn_options* options);
  void choose_worker(worker* self, pool& home, const task_block* guardian,
                     std::optional<std::size_t> pin);
  void inherit_context(const task_block* spawner, std::string_view name);
  void free_context() noexcept;
  void refuse() noexcept;

  std::uint8_t flags_ = has_handle | in_family;  // Under `lock`.
};

template <class T>
class spawned_with : public spawned {
 public:
  [[no_unique_address]] slot<T> result;

 protected:
  using spawned::spawned;
  void drop_result() noexcept final { result.reset(); }
};

template <class Bound>
class spawned_work final : public spawned_with<result_of<Bound>> {
 public:
  WEFT_HOT spawned_work(worker* self, Bound&& work) : spawned_with<result_of<Bound>>(self) {
    work_.construct(std::move(work));
  }

  void start() noexcept override { start_work(*this, *work_, this->result); }

  void finish(worker& self) noexcept override {
    work_.destroy();
    if (!this->publish(self)) return;
    this->result.reset();
    if (this->end == task_block::ending::failed) [[unlikely]]
      this->dispose_of_error(false);
    this->parent->leave(self, *this);
    delete this;
  }

 private:
  void drop_work() noexcept override { work_.destroy(); }

  storage<Bound> work_;
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/core/spawned.ipp>
#endif
