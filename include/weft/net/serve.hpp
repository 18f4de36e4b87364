#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <weft/core/attempt.hpp>
#include <weft/core/race.hpp>
#include <weft/core/scope.hpp>
#include <weft/core/select.hpp>
#include <weft/core/shield.hpp>
#include <weft/core/task_local.hpp>
#include <weft/net/error_callback.hpp>
#include <weft/net/socket.hpp>
#include <weft/sync/event.hpp>
#include <weft/sync/semaphore.hpp>
#include <weft/time/sleep.hpp>
#include <weft/time/timeout.hpp>

namespace weft {

struct serve_options {
  /// How many handlers may run at once. Further clients wait in the listener's backlog.
  std::size_t max_connections = 100'000;
  /// How long handlers may go on after `draining()` is set, before they are cancelled.
  std::chrono::nanoseconds grace = std::chrono::seconds(1);
  /// Gets each handler's exception, and a failure to accept at most once a second, one call at a
  /// time. The default prints them. If it throws, `serve` fails at once.
  error_callback on_error{};
};

/// The event that the `serve` around the calling task sets when it stops accepting. Outside a
/// `serve`, one that is never set.
const event& draining() noexcept;

namespace detail {

/// What does not depend on the types of the listener and the handler.
class server : immovable {
 public:
  explicit server(const serve_options& options);

  /// At its cap it makes no accept, which would tell it that the listener has been closed.
  task<> until_stopped(descriptor_state& listener);
  /// Waits before the next accept, or throws if the listener itself is at fault.
  task<> ride_out(std::error_code error, std::string listener);
  void report(const std::exception_ptr& error);
  /// Lets the handlers finish, then cancels them.
  task<> drain(scope& handlers);

  WEFT_PROCESS_WIDE static inline const task_local<std::shared_ptr<server>> current;

  event stop;
  event draining;
  semaphore places;
  nanoseconds pause = 0;  // After the last failure to accept; 0 after a success.

 private:
  serve_options options_;
  std::mutex reporting_;
  nanoseconds next_report_ = 0;
};

template <class Handler, class Stream>
task<> serve_one(server& shared, Handler& handler, permit /*place*/, Stream connection) {
  try {
    if constexpr (std::is_invocable_v<Handler&, Stream>) {
      static_cast<void>(co_await std::invoke(handler, std::move(connection)));
    } else {
      static_cast<void>(co_await std::invoke(handler, connection));
    }
  } catch (const cancelled&) {
    throw;
  } catch (...) {
    shared.report(std::current_exception());
  }
}

template <class Stream, class Handler>
task<> accept_all(server& shared, shared_listener<Stream>& listener, Handler& handler,
                  scope& handlers) {
  for (;;) {
    permit place = co_await shared.places.acquire();
    auto connection = co_await attempt(listener.accept());
    if (connection) {
      shared.pause = 0;
      handlers.spawn(serve_one(shared, handler, std::move(place), std::move(*connection)));
    } else if (connection.error() == errc::closed) {
      co_return;
    } else {
      co_await shared.ride_out(connection.error(), listener.name());
    }
  }
}

/// The body of the handlers' scope.
template <class Stream, class Handler>
class serve_body {
 public:
  template <class Given>
  serve_body(server& shared, shared_listener<Stream> listener, Given&& handler)
      : shared_(shared), listener_(std::move(listener)), handler_(std::forward<Given>(handler)) {}

  task<> operator()(scope& handlers) {
    co_await race(accept_all(shared_, listener_, handler_, handlers),
                  shared_.until_stopped(listener_.state()));
    co_await listener_.close();
    co_await shared_.drain(handlers);
  }

 private:
  server& shared_;
  shared_listener<Stream> listener_;
  Handler handler_;
};

/// Turns a cancel or a timeout into a request to stop. `Inner` is shielded from both.
template <class Inner>
class serve_operation final : public operation_wrapper<Inner> {
 public:
  serve_operation(std::shared_ptr<server> shared, Inner&& inner)
      : operation_wrapper<Inner>(std::move(inner)), shared_(std::move(shared)) {}

  bool withdraw(worker& /*self*/) noexcept override {
    interrupted_ = true;
    shared_->stop.set();
    return false;
  }

  std::string describe() const override { return "its connections"; }

  std::int16_t outcome() noexcept {
    if (!interrupted_) return this->inner_.outcome();
    try {
      this->inner_.value();
      return wait::aborted;
    } catch (...) {
      return 0;  // An error beats a cancel, and `value` will throw it again.
    }
  }

 private:
  std::shared_ptr<server> shared_;
  bool interrupted_ = false;
};

}  // namespace detail

/// Runs `handler(connection)` as a task of its own for each connection that `listener` accepts. It
/// takes over a temporary listener, and keeps one copy of the handler, which workers call at once.
///
/// A failing handler and a lack of descriptors or memory go to `options.on_error`, and serving goes
/// on. When it is cancelled it closes the listener, sets `draining()`, waits up to `options.grace`
/// for the handlers, cancels the rest and waits for them. If the listener is closed or
/// destroyed it does the same, and returns normally.
template <class Listener, class Handler>
[[nodiscard("await it")]] auto serve(Listener&& listener, Handler&& handler,
                                     const serve_options& options = {}) {
  using namespace detail;
  refuse_unsafe_temporaries<Handler>();
  using kept = std::decay_t<decltype(unwrap(std::forward<Handler>(handler)))>;
  using stream = value_of<decltype(listener.accept())>;
  static_assert(std::is_invocable_v<kept&, stream> || std::is_invocable_v<kept&, stream&>,
                "weft: serve's handler takes the accepted stream and returns a task");
  auto shared = std::make_shared<server>(options);
  serve_body<stream, kept> body(*shared, shared_listener<stream>(std::forward<Listener>(listener)),
                                unwrap(std::forward<Handler>(handler)));
  return serve_operation(shared, shield(server::current.with(shared, with_scope(std::move(body)))));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/serve.ipp>
#endif
