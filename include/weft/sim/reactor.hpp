#pragma once

#include <cerrno>
#include <functional>
#include <utility>
#include <vector>
#include <weft/detail/base/check.hpp>
#include <weft/sim/network.hpp>

namespace weft::detail {

/// The third backend. Like epoll it offers only readiness, and nobody ever blocks in it.
class sim_reactor final : public reactor, sim_watcher {
 public:
  /// `rouse` ends the worker's sleep. `strayed` is set if a task waits for a foreign descriptor.
  sim_reactor(sim_network& network, std::function<void()> rouse, bool& strayed)
      : reactor(false), network_(network), rouse_(std::move(rouse)), strayed_(strayed) {}

  void poll(nanoseconds /*time*/, request_list& finished) noexcept override {
    while (io_request* request = queued_.front()) {
      mark_sent();
      if (const int result = watch(*request); result != 0) finish(*request, result, finished);
    }
    for (const auto& [request, events] : ready_) finish(*request, events, finished);
    ready_.clear();
    while (io_request* request = to_cancel_.front()) {
      forget(*request);
      finish(*request, -ECANCELED, finished);
    }
    unsent_ = false;
  }

  nanoseconds prepare_to_wait(nanoseconds /*time*/) noexcept override { return never; }
  void wait(nanoseconds /*span*/) noexcept override {}
  bool has_work() const noexcept override { return unsent_ || !ready_.empty(); }

  void interrupt() noexcept override {
    if (virtual_calls != &network_)
      fatal("another thread woke a simulated task, but threads are not simulated");
    rouse_();
  }

 private:
  /// Gives 0, or the result with which the request ends at once.
  int watch(io_request& request) noexcept {
    sim_socket* socket = network_.find(request.fd);
    if (socket == nullptr) {
      strayed_ = true;
      return -EOPNOTSUPP;
    }
    const int holding = socket->events_for(request.flags);
    if (holding == 0) socket->watchers.emplace_back(&request, static_cast<sim_watcher*>(this));
    return holding;
  }

  void report(io_request& request, int events) noexcept override {
    ready_.emplace_back(&request, events);
    rouse_();
  }

  bool forget(io_request& request) noexcept override {
    const auto is_its = [&](const auto& entry) { return entry.first == &request; };
    std::erase_if(network_.find(request.fd)->watchers, is_its);
    std::erase_if(ready_, is_its);
    return true;
  }

  sim_network& network_;
  std::function<void()> rouse_;
  bool& strayed_;
  std::vector<std::pair<io_request*, int>> ready_;
};

}  // namespace weft::detail
