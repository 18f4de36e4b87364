#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include <weft/core/spawn.hpp>
#include <weft/detail/reactor/backends.hpp>
#include <weft/detail/sched/idle.hpp>
#include <weft/detail/sched/loop.hpp>
#include <weft/detail/sched/steal.hpp>

namespace weft_test {

/// The real scheduler on the calling thread and on virtual time, so that its choices can be tested
/// exactly, however busy the machine is. In each round every worker runs one task for one turn.
class stepped_pool : weft::detail::immovable {
  using nanoseconds = weft::detail::nanoseconds;

 public:
  static constexpr nanoseconds turn_time = 20 * weft::detail::microsecond;

  explicit stepped_pool(unsigned workers)
      : stepped_pool(std::vector<weft::detail::cpu_place>(workers)) {}

  explicit stepped_pool(std::vector<weft::detail::cpu_place> places) : states_(places.size()) {
    using namespace weft::detail;
    virtual_time = &time_;
    std::vector<std::unique_ptr<reactor>> reactors(places.size());
    for (auto& each : reactors) each = make_epoll_reactor();
    pool_settings settings;
    settings.places = std::move(places);
    pool_.emplace(std::move(settings), std::move(reactors), error_sink::make({}), nullptr);
    for (const auto& each : pool_->workers) {
      pool_->watch.worker_wakes(time_);
      end_idle(*each);
    }
    round();
  }

  ~stepped_pool() {
    for (state& each : states_) each.stuck = false;
    pool_->for_each_root([](weft::detail::family& roots) { roots.cancel(nullptr); });
    while (pool_->awake > 0 || has_mail()) round();
    pool_.reset();
    weft::detail::virtual_time = nullptr;
  }

  weft::detail::pool& pool() { return *pool_; }
  weft::detail::worker& worker(unsigned index) { return *pool_->workers[index]; }
  bool is_asleep(unsigned index) const { return states_[index].asleep_until.has_value(); }

  /// A stuck worker stays in the task that it is about to run.
  void set_stuck(unsigned index, bool stuck) { states_[index].stuck = stuck; }

  /// Makes a worker's turns that short. It then takes as many as fit in each round.
  void set_pace(unsigned index, std::chrono::nanoseconds turn) {
    states_[index].pace = turn.count();
  }

  weft::group make_group(std::string name, double weight, std::vector<bool> allowed = {}) {
    return weft::group(pool_->groups.add(*pool_, std::move(name), weight, std::move(allowed)));
  }

  /// Starts work as a task on worker `index` would. It is not pinned unless `options` says so.
  template <class... Work>
  void spawn_on(unsigned index, const weft::spawn_options& options, Work&&... work) {
    using namespace weft::detail;
    auto& self = worker(index);
    set_current_worker(&self);
    weft::spawn(options, std::forward<Work>(work)...).detach();
    set_current_worker(nullptr);
    alert(self);
  }

  void run_for(std::chrono::nanoseconds span) {
    for (const nanoseconds end = time_ + span.count(); time_ < end;) round();
  }

  void round() {
    const nanoseconds start = time_;
    for (unsigned index = 0; index < states_.size(); ++index) {
      if (states_[index].stuck) continue;
      weft::detail::set_current_worker(&worker(index));
      for (time_ = start; time_ < start + turn_time; time_ += states_[index].pace)
        step(worker(index), states_[index].asleep_until);
    }
    weft::detail::set_current_worker(nullptr);
    time_ = start + turn_time;
    if (pool_->watch.due() <= time_) pool_->watch.tick();
  }

 private:
  struct state {
    std::optional<nanoseconds> asleep_until;
    bool stuck = false;
    nanoseconds pace = turn_time;
  };

  static bool has_mail(const weft::detail::worker& self) {
    return (self.lock.peek() & weft::detail::worker_lock::mail) != 0;
  }

  bool has_mail() const {
    for (const auto& each : pool_->workers)
      if (has_mail(*each)) return true;
    return false;
  }

  void step(weft::detail::worker& self, std::optional<nanoseconds>& asleep_until) const {
    using namespace weft::detail;
    if (asleep_until) {
      if (time_ < *asleep_until && !has_mail(self)) return;
      asleep_until.reset();
      get_up(self);
      end_idle(self);
    }
    if (run_one_task(self)) return;
    begin_idle(self);
    thief hunt(self);
    if (!hunt.look(now()) && !(hunt.has_prospect() && hunt.look(now())))
      asleep_until = lie_down(self);
    if (asleep_until) return;
    end_idle(self);
    run_one_task(self);  // At once, or the next thief would take it.
  }

  nanoseconds time_ = weft::detail::second;
  std::vector<state> states_;
  std::optional<weft::detail::pool> pool_;
};

}  // namespace weft_test
