#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <weft/core/executor.hpp>
#include <weft/observe/observe.hpp>
#include <weft/sim/failure.hpp>
#include <weft/sim/network.hpp>
#include <weft/sim/workers.hpp>

namespace weft::detail {

/// One run: an executor without threads, and the loop that decides what happens next. While it
/// lives, the calling thread has its clock and its network.
class WEFT_PROCESS_WIDE simulation : immovable {
 public:
  /// Throws `std::logic_error` on a worker or in another simulation, and `std::invalid_argument`
  /// for a bad option.
  explicit simulation(const sim_options& chosen);
  ~simulation() { current_ = nullptr; }

  /// The calling thread's, or null. Not inlined, so no coroutine keeps a thread-local's address.
  [[gnu::noinline]] static simulation* current() noexcept {
    asm volatile("");
    return current_;
  }

  /// Runs until `is_over` or a failure. Then it ends every task, and throws any `sim_failure`.
  void run(const std::function<bool()>& is_over);

  weft::executor& executor() noexcept { return *executor_; }
  sim_wire& wire() noexcept { return network_->wire(); }

  const std::uint64_t seed;
  sim_dice program_dice;

 private:
  enum class halt : std::uint8_t { over, stuck, late };

  /// Counts the root families that have yet to empty.
  struct closing final : wait {
    void notify_thread() noexcept override { --open; }
    bool withdraw(worker& /*self*/) noexcept override { return false; }
    std::string describe() const override { return "the end of the simulation"; }
    std::size_t open = 0;
  };

  /// Each round frees one more level of clean-ups that wait for ever, unless a loop renews them.
  static constexpr int most_rounds = 64;

  static std::uint64_t checked_seed(const sim_options& chosen);
  void make_executor(const sim_options& chosen);

  halt advance(const std::function<bool()>& is_over, const drain* draining = nullptr);
  void wait_for(const drain& ending) noexcept;
  void blame(halt reason, const char* when);
  void shut_down();
  bool end_roots(root_kind kind);
  bool cancel_shielded_tasks();

  static inline thread_local simulation* current_ = nullptr;

  const nanoseconds time_limit_;
  sim_dice blocking_dice_;
  sim_clock clock_;
  sim_network::owner network_;
  sim_workers workers_;
  /// The first. It is shared because a join handle may report an error after the run.
  std::shared_ptr<std::exception_ptr> failure_ = std::make_shared<std::exception_ptr>();
  bool strayed_ = false;
  closing closing_;
  std::unique_ptr<weft::executor> executor_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include <weft/sim/simulation.ipp>
#endif
