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
#include <weft/core/scope.hpp>
#include <weft/core/shield.hpp>
#include <weft/core/task_local.hpp>
#include <weft/core/time_span.hpp>
#include <weft/net/error_callback.hpp>
#include <weft/net/socket.hpp>
#include <weft/sync/event.hpp>
#include <weft/sync/semaphore.hpp>

namespace weft {

struct serve_options {
  /// How many handlers may run at once. Further clients wait in the listener's backlog.
  std::size_t max_connections = 100'000;
  /// How long handlers may go on after `draining()` is set, before they are cancelled.
  time_span grace = std::chrono::seconds(1);
  /// Gets each handler's exception, and a failure to accept at most once a second, one call at a
  /// time. The default prints them. If it throws, `serve` fails at once.
  error_callback on_error{};
};

/// The event that the `serve` around the calling task sets when it stops accepting. Outside a
/// `serve`, one that is never set.
const event& draining() noexcept;

namespace detail {

/// What the handlers share. Tasks that they spawn may keep it alive after `serve` has ended.
class server : immovable {
 public:
  explicit server(const serve_options& options);

  /// At its cap it makes no accept, which would tell it that the listener has been closed.
  task<> until_stopped(descriptor_state& listener);
  /// Waits before the next accept, or throws if the listener itself is at fault.
  task<> ride_out(std::error_code error, const descriptor_state& listener);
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

/// One of `server::places`. Unlike a bare permit, it is given back by code that is compiled once.
class handler_place {
 public:
  explicit handler_place(permit&& held) noexcept;
  handler_place(handler_place&& other) noexcept;
  ~handler_place();

 private:
  permit held_;
};

/// A listener with its handler. It hides their types, so that the rest is compiled only once.
class acceptor : immovable {
 public:
  virtual ~acceptor() = default;

  virtual descriptor_state& listener() const = 0;
  /// Takes over `fd`, which the listener has accepted, and gives the task that handles it.
  virtual task<> handle(server& shared, handler_place&& place, int fd, const socket_name& peer) = 0;
};

template <class Stream, class Handler>
class acceptor_of final : public acceptor {
 public:
  template <class Listener, class Given>
  acceptor_of(Listener&& listener, Given&& handler)
      : listener_(std::forward<Listener>(listener)), handler_(std::forward<Given>(handler)) {}

  descriptor_state& listener() const override { return listener_.state(); }

  task<> handle(server& shared, handler_place&& place, int fd, const socket_name& peer) override {
    return serve_one(shared, std::move(place),
                     accept_operation<Stream>::stream_of(listener().calls, fd, peer));
  }

 private:
  task<> serve_one(server& shared, handler_place /*place*/, Stream connection) {
    try {
      if constexpr (std::is_invocable_v<Handler&, Stream>) {
        static_cast<void>(co_await std::invoke(handler_, std::move(connection)));
      } else {
        static_cast<void>(co_await std::invoke(handler_, connection));
      }
    } catch (const cancelled&) {
      throw;
    } catch (...) {
      shared.report(std::current_exception());
    }
  }

  shared_listener<Stream> listener_;
  Handler handler_;
};

/// Turns a cancel or a timeout into a request to stop. The serving is shielded from both.
class serve_operation final : public operation_wrapper<shielded<ready_work<task<>>>> {
 public:
  serve_operation(std::unique_ptr<acceptor> source, const serve_options& options);
  serve_operation(serve_operation&& other) noexcept;
  ~serve_operation();

  WEFT_INLINE bool withdraw(worker& self) noexcept override;
  std::string describe() const override { return "its connections"; }
  std::int16_t outcome() noexcept;

 private:
  serve_operation(std::unique_ptr<acceptor> source, std::shared_ptr<server> shared);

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
  std::unique_ptr<acceptor> source(new acceptor_of<stream, kept>(
      std::forward<Listener>(listener), unwrap(std::forward<Handler>(handler))));
  return serve_operation(std::move(source), options);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include <weft/net/serve.ipp>
#endif
