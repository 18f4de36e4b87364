#pragma once

#include <string>
#include <string_view>

namespace http {

struct request {
  std::string method;
  std::string target;
  std::string body;
  bool is_http_1_0 = false;
  bool keep_alive = false;
};

/// A code and its reason, as they are sent.
using status_line = std::string_view;

namespace status {
inline constexpr status_line ok = "200 OK";
inline constexpr status_line bad_request = "400 Bad Request";
inline constexpr status_line not_found = "404 Not Found";
inline constexpr status_line method_not_allowed = "405 Method Not Allowed";
inline constexpr status_line request_timeout = "408 Request Timeout";
inline constexpr status_line body_too_large = "413 Content Too Large";
inline constexpr status_line head_too_large = "431 Request Header Fields Too Large";
inline constexpr status_line internal_error = "500 Internal Server Error";
inline constexpr status_line unavailable = "503 Service Unavailable";
}  // namespace status

struct response {
  status_line status = status::ok;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string_view more_fields{};  ///< Each with its CRLF.
};

/// A response whose body is its status.
inline response refusal(status_line why) { return {why, std::string(why) + '\n'}; }

}  // namespace http
