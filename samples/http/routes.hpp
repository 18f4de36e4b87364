#pragma once

// The application: what each path answers.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <weft/weft.hpp>

#include "log.hpp"
#include "message.hpp"

namespace http {

inline response wrong_method(std::string_view allow_field) {
  response answer = refusal(status::method_not_allowed);
  answer.more_fields = allow_field;
  return answer;
}

/// Stands for a handler that waits on something slow.
inline weft::task<response> delay(std::string_view digits, logger& log) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || end != digits.data() + digits.size())
    co_return refusal(status::bad_request);
  log.note("sleeping for {} ms", count);
  co_await weft::sleep(std::chrono::milliseconds(count));
  co_return response{.body = "Slept\n"};
}

inline weft::task<response> route(request& asked, logger& log) {
  const std::string_view path = std::string_view(asked.target).substr(0, asked.target.find('?'));
  if (path == "/echo") {
    if (asked.method != "POST") co_return wrong_method("Allow: POST\r\n");
    co_return response{.body = std::move(asked.body), .content_type = "application/octet-stream"};
  }
  if (asked.method != "GET" && asked.method != "HEAD")
    co_return wrong_method("Allow: GET, HEAD\r\n");

  if (path == "/") co_return response{.body = "Hello, world!\n"};
  if (constexpr std::string_view prefix = "/delay/"; path.starts_with(prefix))
    co_return co_await delay(path.substr(prefix.size()), log);

  weft::executor& ex = weft::this_executor();
  if (path == "/metrics") {
    co_return response{.body = weft::to_prometheus(ex.stats()),
                       .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/tasks") {
    // A dump visits every task, which can take too long for a worker.
    std::string tree = co_await weft::blocking([&] { return ex.dump(); });
    co_return response{.body = std::move(tree)};
  }
  co_return refusal(status::not_found);
}

}  // namespace http
