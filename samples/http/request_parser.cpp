#include "request_parser.hpp"

#include <algorithm>
#include <array>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::string_view;

/// Keeps only what the server uses of a request, so a usual one allocates nothing.
class message_parser final : public beast::http::basic_parser<true> {
 public:
  explicit message_parser(request& parsed) : parsed_(parsed) {
    header_limit(request_parser::head_limit);
    body_limit(request_parser::body_limit);
    parsed_.method.clear();
    parsed_.target.clear();
    std::string().swap(parsed_.body);
  }

  /// `put`, but the limit is on the whole head. Beast's forgets the fields that it has consumed.
  std::size_t take(std::string_view input, error_code& error) {
    const bool in_head = !is_header_done();
    const std::size_t taken = put(boost::asio::const_buffer(input.data(), input.size()), error);
    if (in_head && (head_bytes_ += taken) > request_parser::head_limit)
      error = beast::http::error::header_limit;
    return taken;
  }

  bool expects_continue = false;

 private:
  void on_request_impl(beast::http::verb, string_view method, string_view target, int version,
                       error_code&) override {
    parsed_.method.assign(method.data(), method.size());
    parsed_.target.assign(target.data(), target.size());
    parsed_.is_http_1_0 = version == 10;
  }

  void on_field_impl(beast::http::field name, string_view, string_view value,
                     error_code& error) override {
    using beast::http::field;
    if (is_header_done()) return;  // A trailer.
    if (name == field::host) ++hosts_;
    if (name == field::expect)
      expects_continue = !parsed_.is_http_1_0 && beast::iequals(value, "100-continue");
    // Beast would take the body in any other coding for the next request.
    if (name == field::transfer_encoding && !beast::iequals(value, "chunked"))
      error = beast::http::error::bad_transfer_encoding;
  }

  void on_header_impl(error_code& error) override {
    if (hosts_ > 1 || (hosts_ == 0 && !parsed_.is_http_1_0)) error = beast::http::error::bad_field;
    parsed_.keep_alive = keep_alive();
  }

  std::size_t on_body_impl(string_view bytes, error_code&) override {
    parsed_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  request& parsed_;
  std::size_t head_bytes_ = 0;
  int hosts_ = 0;
};

status_line status_for(const error_code& error) {
  if (error == beast::http::error::body_limit) return status::body_too_large;
  if (error == beast::http::error::header_limit) return status::head_too_large;
  return status::bad_request;
}

}  // namespace

struct request_parser::state {
  std::array<char, head_limit> buffer;
  std::size_t begin = 0;
  std::size_t end = 0;
  request parsed;
  std::optional<message_parser> parser;  // Each takes one request.
  error_code error;
};

request_parser::request_parser() : state_(std::make_unique_for_overwrite<state>()) {}
request_parser::~request_parser() = default;

std::span<char> request_parser::room() {
  auto& [buffer, begin, end, parsed, parser, error] = *state_;
  if (begin != 0) std::copy(buffer.data() + begin, buffer.data() + end, buffer.data());
  end -= std::exchange(begin, 0);
  return std::span(buffer).subspan(end);
}

void request_parser::commit(std::size_t count) { state_->end += count; }

request_parser::progress request_parser::parse() {
  auto& [buffer, begin, end, parsed, parser, error] = *state_;
  if (!parser || parser->is_done()) parser.emplace(parsed);
  if (!parser->got_some()) {
    // Some clients send a blank line after a body.
    while (begin != end && (buffer[begin] == '\r' || buffer[begin] == '\n')) ++begin;
    if (begin == end) return progress::nothing_yet;
  }
  for (error.clear(); begin != end && !error;) {
    begin += parser->take({buffer.data() + begin, end - begin}, error);
    if (!error && parser->is_done()) return progress::complete;
  }
  if (error && error != beast::http::error::need_more) return progress::refused;
  if (end - begin == buffer.size()) {
    error = beast::http::error::header_limit;
    return progress::refused;
  }
  const bool awaits = parser->is_header_done() && std::exchange(parser->expects_continue, false);
  return awaits ? progress::awaits_continue : progress::incomplete;
}

request& request_parser::current() { return state_->parsed; }
status_line request_parser::why_refused() const { return status_for(state_->error); }

}  // namespace http
