#pragma once

// Groups share CPU time by weight.
//
// Each group has one virtual time for the whole pool, which advances by the CPU time that the
// group uses on any worker, divided by its weight. At each service a worker picks the group that
// is furthest behind among those with tasks there, and a group that is behind the one running on
// some other worker sends tasks there. The chosen group's queue is swapped into `worker::queue`,
// so the fast path knows of one queue only.
//
// Virtual time is only ever raised: to deny credit to a group that was idle, and to bound what a
// group owes for capacity that nobody else wanted.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/detail/sched/worker.hpp>

namespace weft::detail {

struct alignas(cache_line) group_record {
  bool allows(const worker& candidate) const noexcept {
    return allowed.empty() || allowed[candidate.index];
  }

  pool* home = nullptr;
  std::string name;
  std::uint8_t id = 0;
  std::vector<bool> allowed;  // By worker; empty allows all.
  std::atomic<double> weight{1};
  alignas(cache_line) std::atomic<double> virtual_time{0};
  std::atomic<nanoseconds> cpu_time{0};
  std::atomic<unsigned> residences{0};  // The workers on which it is resident; 0 when it is idle.
  std::atomic<std::uint64_t> newcomers{0};  // Tasks spawned into it by anything but its own.
  std::atomic<std::uint64_t> timeouts{0};
};

/// A pool's groups. Number 0 is the default group. Any thread.
class group_table {
 public:
  std::size_t size() const noexcept { return size_.load(std::memory_order_acquire); }
  group_record& operator[](std::size_t id) const noexcept { return *records_[id]; }

  WEFT_COLD group_record& add(pool& home, std::string name, double weight,
                              std::vector<bool> allowed) {
    const std::lock_guard lock(mutex_);
    const std::size_t id = size();
    if (id == max_groups) throw std::length_error("weft: an executor has room for 255 groups");
    for (std::size_t other = 0; other < id; ++other)
      if (records_[other]->name == name)
        throw std::invalid_argument("weft: there is already a group named \"" + name + '"');
    auto& record = *(records_[id] = std::make_unique<group_record>());
    record.home = &home;
    record.name = std::move(name);
    record.id = static_cast<std::uint8_t>(id);
    record.allowed = std::move(allowed);
    record.weight = weight;
    size_.store(id + 1, std::memory_order_release);
    return record;
  }

  /// The furthest that any chosen group has come: where a group starts on an idle worker.
  alignas(cache_line) std::atomic<double> front{0};

 private:
  alignas(cache_line) std::atomic<std::size_t> size_{0};
  std::array<std::unique_ptr<group_record>, max_groups> records_;
  std::mutex mutex_;
};

/// Under `host`'s lock.
inline run_queue& queue_of(worker& host, std::size_t group) noexcept {
  return group == host.group ? host.queue : host.shelf[group];
}

/// The rest is for the owner, inside. Bills the running group.
void charge_group(worker& self, nanoseconds used) noexcept;

/// Whether a waiting group has a better claim than the running one.
bool group_outranked(worker& self) noexcept;

/// Between two tasks: puts the most deserving group's tasks into `worker::queue`.
void choose_group(worker& self) noexcept;

/// Sends tasks of a group that is short of its share to one other busy worker.
void balance_groups(worker& self) noexcept;

}  // namespace weft::detail
