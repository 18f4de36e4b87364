// Connections, data and probes for tests of I/O.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "support/tasks.hpp"

namespace weft_test {

template <class Stream>
struct two_ends {
  Stream near;
  Stream far;
};

inline two_ends<weft::unix_stream> unix_ends() {
  auto ends = weft::unix_stream::pair();
  return {std::move(ends.first), std::move(ends.second)};
}

inline weft::task<two_ends<weft::tcp_stream>> tcp_ends() {
  auto listener = weft::tcp_listener::bind("127.0.0.1:0");
  two_ends<weft::tcp_stream> ends;
  ends.near = co_await weft::tcp_stream::connect(listener.local_address());
  ends.far = co_await listener.accept();
  co_return ends;
}

/// Bytes in which a lost, doubled or moved stretch shows.
inline std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  for (std::size_t number = 0; bytes.size() < size; ++number) {
    bytes += std::to_string(number);
    bytes.append(number < 10'000 ? 0 : 1000, '.') += ' ';  // Padding keeps megabytes quick to make.
  }
  bytes.resize(size);
  return bytes;
}

template <class Stream>
weft::task<std::string> read_some(Stream& stream) {
  char buffer[256];
  const std::size_t count = co_await stream.read(buffer);
  co_return std::string(buffer, count);
}

template <class Stream>
weft::task<std::string> read_to_end(Stream& stream) {
  std::string all;
  std::string buffer(65536, '\0');
  while (const std::size_t count = co_await stream.read(buffer)) all.append(buffer, 0, count);
  co_return all;
}

template <class Stream>
weft::task<> write_and_end(Stream& stream, std::string_view bytes) {
  co_await stream.write_all(bytes);
  co_await stream.shutdown_write();
}

inline weft::task<> echo(weft::tcp_stream peer) { co_await weft::copy(peer, peer); }

/// The error with which `awaited` ends, if any.
template <class Awaited>
weft::task<std::error_code> error_of(Awaited awaited) {
  const auto outcome = co_await weft::attempt(std::move(awaited));
  co_return outcome ? std::error_code() : outcome.error();
}

inline bool holds(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

/// Waits until the executor's reactors hold at least `count` requests.
inline weft::task<> until_pending(std::uint64_t count) {
  for (;;) {
    std::uint64_t pending = 0;
    for (const auto& each : weft::this_executor().pool().workers) {
      const std::uint64_t submitted = each->io->submitted();
      pending += submitted - std::min(submitted, each->io->completed());
    }
    if (pending >= count) co_return;
    co_await weft::sleep(std::chrono::microseconds(100));
  }
}

}  // namespace weft_test
