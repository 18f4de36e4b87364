#pragma once

#include <chrono>
#include <string>
#include <system_error>
#include <utility>
#include <weft/sim.hpp>

#include "support/test.hpp"

namespace weft_test {

/// The `Error` that `body` must throw.
template <class Error, class Body>
Error thrown_by(Body body) {
  try {
    body();
  } catch (const Error& error) {
    return error;
  }
  throw std::runtime_error("nothing was thrown");
}

template <class T>
std::error_code error_in(const weft::result<T>& outcome) {
  return outcome ? std::error_code() : outcome.error();
}

template <class Stream>
weft::task<std::string> read_to_end(Stream& stream) {
  std::string all;
  for (char buffer[4096];;) {
    const std::size_t count = co_await stream.read(buffer);
    if (count == 0) co_return all;
    all.append(buffer, count);
  }
}

template <class Stream>
weft::task<> write_and_end(Stream& stream, std::string text) {
  co_await stream.write_all(text);
  co_await stream.shutdown_write();
}

/// Text in which a lost, repeated or misplaced piece shows.
inline std::string numbered_text(std::size_t size) {
  std::string text;
  for (int number = 0; text.size() < size; ++number) text += std::to_string(number) + ' ';
  return text.substr(0, size);
}

/// The client's end and the server's.
inline weft::task<std::pair<weft::tcp_stream, weft::tcp_stream>> loopback_pair() {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  auto client = co_await weft::tcp_stream::connect(listener.local_address());
  auto server = co_await listener.accept();
  co_return std::pair(std::move(client), std::move(server));
}

}  // namespace weft_test
