#pragma once

#include <algorithm>
#include <cstdio>
#include <weft/net/serve.hpp>

namespace weft {

WEFT_INLINE const event& draining() noexcept {
  if (const auto* shared = detail::server::current.get()) return (*shared)->draining;
  static detail::storage<event> place;  // Never destroyed: tasks may wait on it during exit.
  static const event& never_set = place.construct();
  return never_set;
}

namespace detail {

WEFT_INLINE server::server(const serve_options& options) : places(0), options_(options) {
  if (options.max_connections == 0) misuse("serve_options.max_connections must be above zero");
  options_.max_connections = std::min<std::size_t>(options.max_connections, UINT32_MAX);
  places.release(options_.max_connections);
}

WEFT_INLINE task<> server::until_stopped(descriptor_state& listener) {
  co_await select_biased(stop.wait(), closed_operation(listener));
}

WEFT_INLINE task<> server::ride_out(std::error_code error, std::string listener) {
  // The longest pause is how late accepting may resume, and keeps the retries' cost negligible.
  constexpr nanoseconds first_pause = millisecond;
  constexpr nanoseconds longest_pause = 100 * millisecond;
  const auto failure = std::make_exception_ptr(std::system_error(error, "accept on " + listener));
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

WEFT_INLINE void server::report(const std::exception_ptr& error) {
  error_callback print = [](const std::exception& known) {
    std::fprintf(stderr, "weft: serve: %s\n", known.what());
  };
  const std::lock_guard lock(reporting_);
  (options_.on_error ? options_.on_error : print)(error);
}

WEFT_INLINE task<> server::drain(scope& handlers) {
  draining.set();
  const auto all =
      co_await attempt(with_timeout(options_.grace, places.acquire(options_.max_connections)));
  if (!all) handlers.cancel();
}

}  // namespace detail
}  // namespace weft
