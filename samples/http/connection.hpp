#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <optional>
#include <weft/weft.hpp>

#include "../support/linger.hpp"
#include "log.hpp"
#include "request_parser.hpp"
#include "response_writer.hpp"
#include "routes.hpp"

namespace http {

struct deadlines {
  /// For a request to start.
  std::chrono::milliseconds idle = std::chrono::seconds(60);
  /// For each of these: receiving the rest of it, handling it, and sending the response.
  std::chrono::milliseconds step = std::chrono::seconds(10);
};

/// Answers one client's requests in order.
class connection {
 public:
  connection(weft::tcp_stream& peer, const deadlines& allowed, logger& log)
      : peer_(peer), allowed_(allowed), log_(log) {}

  /// Fails as the connection does, or with `errc::deadline` if the client takes no response.
  weft::task<> run() { co_await weft::race(converse(), until_idle_while_draining()); }

 private:
  using progress = request_parser::progress;

  weft::task<> converse() {
    request& asked = parser_.current();
    do {
      const std::optional<status_line> received = co_await receive();
      if (!received) co_return;
      response answer;
      if (log_.is_on()) {
        answer = co_await request_id.with(log_.new_request_id(), respond(asked, *received));
      } else {
        answer = co_await respond(asked, *received);
      }
      if (*received != status::ok || closing_) asked.keep_alive = false;
      co_await weft::with_timeout(allowed_.step, writer_.write(peer_, asked, answer));
    } while (asked.keep_alive);
    co_await sample::linger(peer_);
  }

  /// Gives `status::ok` for a whole request, a reason to refuse it, or nothing if none began.
  weft::task<std::optional<status_line>> receive() {
    progress state = parser_.parse();
    // One deadline for the whole request, so that a byte now and then does not put it off.
    auto deadline =
        weft::clock::now() + (state == progress::nothing_yet ? allowed_.idle : allowed_.step);
    while (state != progress::complete) {
      if (state == progress::refused) co_return parser_.why_refused();
      if (state == progress::awaits_continue)
        co_await weft::with_deadline(deadline, peer_.write_all("HTTP/1.1 100 Continue\r\n\r\n"));
      const bool idle = idle_ = state == progress::nothing_yet;
      if (idle && closing_) co_return std::nullopt;
      const auto count =
          co_await weft::attempt(weft::with_deadline(deadline, peer_.read(parser_.room())));
      idle_ = false;
      if (!count || *count == 0) {
        if (idle) co_return std::nullopt;
        co_return count.error() == weft::errc::deadline ? status::request_timeout
                                                        : status::bad_request;
      }
      parser_.commit(*count);
      state = parser_.parse();
      if (idle && state != progress::nothing_yet && state != progress::complete)
        deadline = weft::clock::now() + allowed_.step;
    }
    co_return status::ok;
  }

  weft::task<response> respond(request& asked, status_line received) {
    response answer;
    try {
      if (received == status::ok) {
        answer = co_await weft::with_timeout(allowed_.step, route(asked, log_));
      } else {
        answer = refusal(received);
      }
    } catch (const std::exception& error) {
      const auto* known = dynamic_cast<const std::system_error*>(&error);
      const bool late = known != nullptr && known->code() == weft::errc::deadline;
      answer = refusal(late ? status::unavailable : status::internal_error);
      log_.note("failed: {}", error.what());
    }
    log_.note("{} {} {} {}", peer_.peer_address(), asked.method, asked.target, answer.status);
    co_return answer;
  }

  /// When the server stops, an idle connection ends at once and a busy one after its response. To
  /// `select` on `draining()` at each read would do the same, for an extra system call a request.
  weft::task<> until_idle_while_draining() {
    co_await weft::draining().wait();
    closing_ = true;
    if (!idle_) co_await weft::sleep_until(weft::clock::time_point::max());
  }

  weft::tcp_stream& peer_;
  const deadlines& allowed_;
  logger& log_;
  request_parser parser_;
  response_writer writer_;
  // Each of the two tasks sets one and then reads the other, so at least one of them sees both.
  std::atomic<bool> idle_{false};
  std::atomic<bool> closing_{false};
};

}  // namespace http
