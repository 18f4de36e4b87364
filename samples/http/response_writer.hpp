#pragma once

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <ctime>
#include <string_view>
#include <weft/weft.hpp>

#include "message.hpp"

namespace http {

class response_writer {
 public:
  /// The operation that sends the head and the body in one write. It borrows `answer`.
  auto write(weft::tcp_stream& peer, const request& asked, const response& answer) {
    const std::string_view connection = !asked.keep_alive   ? "Connection: close\r\n"
                                        : asked.is_http_1_0 ? "Connection: keep-alive\r\n"
                                                            : "";
    head_.clear();
    fmt::format_to(
        fmt::appender(head_),
        FMT_COMPILE(
            "HTTP/1.1 {}\r\nDate: {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}{}\r\n"),
        answer.status, date(), answer.content_type, answer.body.size(), answer.more_fields,
        connection);
    const std::string_view body = answer.body;
    return peer.write_all(std::string_view(head_.data(), head_.size()),
                          asked.method == "HEAD" ? std::string_view() : body);
  }

 private:
  /// Formatted once a second.
  std::string_view date() {
    if (const std::time_t now = std::time(nullptr); now != dated_) {
      dated_ = now;
      std::tm parts{};
      std::strftime(date_.data(), date_.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
    }
    return date_.data();
  }

  fmt::memory_buffer head_;
  std::time_t dated_ = 0;
  std::array<char, 32> date_{};
};

}  // namespace http
