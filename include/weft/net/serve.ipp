#pragma once

#include <algorithm>
#include <cstdio>
#include <weft/core/attempt.hpp>
#include <weft/core/race.hpp>
#include <weft/core/select.hpp>
#include <weft/net/serve.hpp>
#include <weft/time/sleep.hpp>
#include <weft/time/timeout.hpp>

namespace weft {

WEFT_INLINE const event& draining() noexcept {
  if (const auto* shared = detail::server::current.get()) return (*shared)->draining;
  static detail::storage<event> place;  // Never destroyed: tasks may wait on it during exit.
  static const event& never_set = place.construct();
  return never_set;
}

namespace detail {

WEFT_COLD WEFT_INLINE server::server(const serve_options& options) : places(0), options_(options) {
  if (options.max_connections == 0) misuse("serve_options.max_connections must be above zero");
  options_.max_connections = std::min<std::size_t>(options.max_connections, UINT32_MAX);
  places.release(options_.max_connections);
}

WEFT_COLD WEFT_INLINE task<> server::until_stopped(descriptor_state& listener) {
  co_await select_biased(stop.wait(), closed_operation(listener));
}

WEFT_COLD WEFT_INLINE task<> server::ride_out(std::error_code error,
                                              const descriptor_state& listener) {
  // The longest pause is how late accepting may resume, and keeps the retries' cost negligible.
  constexpr nanoseconds first_pause = millisecond;
  constexpr nanoseconds longest_pause = 100 * millisecond;
  const auto failure =
      std::make_exception_ptr(std::system_error(error, "accept on " + listener.name()));
  if (error == std::errc::bad_file_descriptor || error == std::errc::invalid_argument ||
      error == std::errc::not_a_socket)
    std::rethrow_exception(failure);
  if (const nanoseconds time = now(); time >= next_report_) {
    next_report_ = time + second;
    report(failure);
  }
  pause = std::clamp(pause * 2, first_pause, longest_pause);
  co_await sleep(std::chrono::nanoseconds(pause));
}

WEFT_COLD WEFT_INLINE void server::report(const std::exception_ptr& error) {
  error_callback print = [](const std::exception& known) {
    std::fprintf(stderr, "weft: serve: %s\n", known.what());
  };
  const std::lock_guard lock(reporting_);
  (options_.on_error ? options_.on_error : print)(error);
}

WEFT_COLD WEFT_INLINE task<> server::drain(scope& handlers) {
  draining.set();
  const auto all =
      co_await attempt(with_timeout(options_.grace, places.acquire(options_.max_connections)));
  if (!all) handlers.cancel();
}

WEFT_INLINE handler_place::handler_place(permit&& held) noexcept : held_(std::move(held)) {}
WEFT_INLINE handler_place::handler_place(handler_place&& other) noexcept = default;
WEFT_INLINE handler_place::~handler_place() = default;

/// A connection that has no stream yet.
struct arrival {
  static arrival accepted(system_calls& /*calls*/, int fd, const socket_name& peer) noexcept {
    return {fd, peer};
  }

  int fd;
  socket_name peer;
};

/// The body of the handlers' scope.
class serve_body {
 public:
  serve_body(server& shared, std::unique_ptr<acceptor> source) noexcept
      : shared_(shared), source_(std::move(source)) {}

  WEFT_COLD task<> operator()(scope& handlers) {
    co_await race(accept_all(handlers), shared_.until_stopped(source_->listener()));
    co_await close_operation(&source_->listener());
    co_await shared_.drain(handlers);
  }

 private:
  task<> accept_all(scope& handlers) {
    for (;;) {
      permit place = co_await shared_.places.acquire();
      const auto next = co_await attempt(accept_operation<arrival>(source_->listener()));
      if (next) {
        shared_.pause = 0;
        handlers.spawn(
            source_->handle(shared_, handler_place(std::move(place)), next->fd, next->peer));
      } else if (next.error() == errc::closed) {
        co_return;
      } else {
        co_await shared_.ride_out(next.error(), source_->listener());
      }
    }
  }

  server& shared_;
  std::unique_ptr<acceptor> source_;
};

/// Each layer is made a task, so that all share the code that runs one.
WEFT_COLD WEFT_INLINE task<> serving(const std::shared_ptr<server>& shared,
                                     std::unique_ptr<acceptor> source) {
  task<> handlers = with_scope(serve_body(*shared, std::move(source)));
  return server::current.with(shared, std::move(handlers));
}

WEFT_COLD WEFT_INLINE serve_operation::serve_operation(std::unique_ptr<acceptor> source,
                                                       const serve_options& options)
    : serve_operation(std::move(source), std::make_shared<server>(options)) {}

WEFT_COLD WEFT_INLINE serve_operation::serve_operation(std::unique_ptr<acceptor> source,
                                                       std::shared_ptr<server> shared)
    : operation_wrapper(shield(serving(shared, std::move(source)))), shared_(std::move(shared)) {}

WEFT_COLD WEFT_INLINE serve_operation::serve_operation(serve_operation&& other) noexcept = default;
WEFT_COLD WEFT_INLINE serve_operation::~serve_operation() = default;

WEFT_INLINE bool serve_operation::withdraw(worker& /*self*/) noexcept {
  interrupted_ = true;
  shared_->stop.set();
  return false;
}

WEFT_INLINE std::int16_t serve_operation::outcome() noexcept {
  if (!interrupted_) return inner_.outcome();
  try {
    inner_.value();
    return wait::aborted;
  } catch (...) {
    return 0;  // An error beats a cancel, and `value` will throw it again.
  }
}

}  // namespace detail
}  // namespace weft
