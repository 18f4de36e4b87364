#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <weft/core/group.hpp>
#include <weft/core/stowage.hpp>

namespace weft {

/// How to start a task. What is left out is inherited.
struct spawn_options {
  std::string_view name{};  ///< For dumps and reports. It is copied.
  weft::group group{};
  std::optional<std::size_t> worker{};  ///< Pins the task, and its structured children, there.
};

namespace detail {

/// A task whose block is on the heap, shared with a join handle and with any waits that `keep` it.
/// Whichever lets go last frees it.
class spawned : public task_block, public cache_allocated {
 public:
  virtual ~spawned() {
    if (has(owns_context)) [[unlikely]]
      free_context();
  }

  /// Whether a task that `self` spawns needs nothing but its spawner's worker, group and context.
  /// `guardian` is the body of the task's scope, if it has one.
  WEFT_HOT static bool is_plain(const worker& self, const pool& home,
                                const task_block* guardian) noexcept {
    const task_block* spawner = self.current;
    if (guardian == nullptr)
      return spawner != nullptr && &self.home == &home && spawner->inherited == nullptr;
    return guardian->mobile && (spawner == guardian || (spawner != nullptr && &self.home == &home &&
                                                        spawner->inherited == guardian->inherited));
  }

  /// Starts the task in `members`, if `is_plain`.
  WEFT_HOT void launch_plainly(worker& self, family& members) noexcept {
    const task_block& spawner = *self.current;
    inherited = spawner.inherited;
    if (spawner.group != 0) [[unlikely]]
      group = spawner.group;
    location = spawner.location;
    owner.store(&self, std::memory_order_relaxed);
    ++self.counters.spawned;
    if (!members.launch_quietly(self, *this) && !members.launch(&self, *this)) [[unlikely]]
      refuse();
  }

  /// The same in all other cases. `options` may be null. If this throws, the block is gone.
  void launch(worker* self, pool& home, family& members, const task_block* guardian,
              const spawn_options* options);

  void drop_bias(const worker_lock& held) noexcept override { lock.drop_bias(held); }

  // The handle's side. Any thread.

  bool done() noexcept {
    return guard::run(lock, current_worker(), true, [this](guard& /*held*/) { return is_done(); });
  }
  void cancel() noexcept;
  void block_until_done();
  /// Keeps the block, but not its result, even if the handle goes. Null if the task has ended.
  std::shared_ptr<const void> keep();
  /// Null unless it was spawned with one. An inherited name may die before the handle does.
  const char* own_name() const noexcept;

  /// Gives the block up. An error that was not `observed` is reported.
  WEFT_HOT void release(worker* self, bool observed) noexcept {
    const std::uint8_t seen = guard::run(lock, self, true, [this](guard& held) WEFT_HOT_LAMBDA {
      const std::uint8_t flags = flags_.load(std::memory_order_relaxed);
      // With a bias this is the last touch of the block, so the task need not take the lock,
      // unless it has somebody to wake.
      const bool unseen = held.biased() && flags == (has_handle | in_family) && joiners.empty();
      if (unseen) [[likely]] {
        flags_.store(in_family | abandoned, std::memory_order_release);
      } else if ((flags & finished) == 0) {
        change(0, has_handle);
      }
      return flags;
    });
    if ((seen & finished) != 0) dispose(self, observed, (seen & (in_family | kept)) == 0);
  }

  /// Under `lock`.
  WEFT_HOT bool is_done() const noexcept { return has(finished); }

  waiter_list joiners;
  [[no_unique_address]] adaptive_lock lock;

 protected:
  WEFT_HOT explicit spawned(worker* self) noexcept : lock(self != nullptr ? self->lock_id : 0) {}

  virtual void drop_work() noexcept = 0;
  virtual void drop_result() noexcept = 0;

  /// The end of `finish`, once the work is gone.
  void conclude(worker& self) noexcept;
  /// The same in one entry of the worker's lock, if the family, the handle and its one awaiter are
  /// all on this worker. If that gives false, nothing was done.
  bool conclude_quietly(worker& self) noexcept;
  /// The end of `conclude`, which may come in a later turn: see `family::leave_later`.
  void depart(worker& self) noexcept;

  /// Whether the task may skip `conclude`, and just leave its family and free its block.
  WEFT_HOT bool ends_unseen() const noexcept {
    return end == ending::normal &&
           flags_.load(std::memory_order_acquire) == (in_family | abandoned);  // See `release`.
  }

 private:
  enum flag : std::uint8_t {
    has_handle = 1,
    in_family = 2,
    finished = 4,
    owns_context = 8,
    abandoned = 16,
    kept = 32,
  };

  class keeper;

  /// Whether any of these flags is set.
  WEFT_HOT bool has(int wanted) const noexcept {
    return (flags_.load(std::memory_order_relaxed) & wanted) != 0;
  }
  WEFT_HOT void change(int set, int clear) noexcept {
    flags_.store(static_cast<std::uint8_t>((flags_.load(std::memory_order_relaxed) | set) & ~clear),
                 std::memory_order_relaxed);
  }

  /// `last` says that nobody else has a part in the block.
  void dispose(worker* self, bool observed, bool last) noexcept;
  void drop_outcome(bool observed) noexcept;
  void let_go(worker* self, flag side) noexcept;

  void choose_worker(worker* self, pool& home, const task_block* guardian,
                     std::optional<std::size_t> pin);
  void inherit_context(const task_block* spawner, std::string_view name);
  void free_context() noexcept;
  void refuse() noexcept;

  std::atomic<std::uint8_t> flags_{has_handle | in_family};  // Written under `lock`.
};

template <class T>
class spawned_with : public spawned {
 public:
  [[no_unique_address]] result_slot<T> result;

 protected:
  using spawned::spawned;
  void drop_result() noexcept final { result.reset(); }
};

template <class Bound>
class spawned_work final : public spawned_with<result_of<Bound>> {
 public:
  WEFT_HOT spawned_work(worker* self, Bound&& work) : spawned_with<result_of<Bound>>(self) {
    work_.put(*this, std::move(work));
  }

  /// Saves a look-up of the worker. The second is called if the constructor throws.
  WEFT_HOT static void* operator new(std::size_t size, worker* self) {
    return frame_cache::allocate(self != nullptr ? &self->frames : nullptr, size);
  }
  static void operator delete(void* memory, worker* /*self*/) noexcept {
    ::operator delete(memory);
  }
  using cache_allocated::operator delete;

  void start() noexcept override {
    work_.start(*this, this->result);
    worker& self = *current_worker();
    if (self.next_step == step::finish && self.current == this) [[likely]]
      end_here(self);
  }

  void finish(worker& self) noexcept override {
    if (this->resume == resumption::leave) [[unlikely]]
      return this->depart(self);
    end_here(self);
  }

 private:
  WEFT_HOT void end_here(worker& self) noexcept {
    work_.end();
    if (this->ends_unseen()) [[likely]] {
      this->result.reset();
      if (self.frames.has_room(sizeof *this) &&
          this->parent->leave_quietly(self, *this, std::true_type())) [[likely]] {
        self.frames.keep(this, sizeof *this);  // Nothing is left to destroy.
        self.next_step = step::finished;
        return;
      }
    }
    if (!this->conclude_quietly(self)) this->conclude(self);
  }

  void drop_work() noexcept override { work_.drop(*this); }

  [[no_unique_address]] stowage<Bound> work_;
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/core/spawned.ipp>
#endif
