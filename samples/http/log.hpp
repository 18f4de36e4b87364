#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/weft.hpp>

namespace http {

/// Set while a request is handled, if logging is on.
inline const weft::task_local<std::uint64_t> request_id;

/// Lines for standard error. One task writes them, so a slow terminal holds no request up: lines
/// that do not fit in the queue are dropped and counted.
class logger {
 public:
  explicit logger(bool is_on) : is_on_(is_on) {}

  bool is_on() const { return is_on_; }
  std::uint64_t new_request_id() { return ++last_id_; }

  /// Adds a line under the id of the calling task's request. Whatever a client put into the
  /// arguments comes out as printable ASCII.
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    if (!is_on_) return;
    const std::uint64_t* id = request_id.get();
    std::string line = id != nullptr ? fmt::format("[{}] ", *id) : "[-] ";
    append_escaped(line, fmt::format(format, std::forward<Args>(args)...));
    line += '\n';
    if (lines_.try_send(std::move(line)) != weft::send_status::sent) ++dropped_;
  }

  /// Writes lines until the last one before `close`.
  weft::task<> write_out() {
    for (std::vector<std::string> batch;; batch.clear()) {
      const std::size_t count = co_await lines_.recv_many(batch, queued_lines);
      if (count == 0) co_return;
      std::string text = fmt::to_string(fmt::join(batch, ""));
      if (const auto lost = dropped_.exchange(0)) text += fmt::format("[-] {} dropped\n", lost);
      co_await weft::blocking([&] { std::fwrite(text.data(), 1, text.size(), stderr); });
    }
  }

  void close() { lines_.close(); }

 private:
  static constexpr std::size_t queued_lines = 4096;

  static void append_escaped(std::string& line, std::string_view text) {
    for (const char letter : text) {
      if (letter >= ' ' && letter <= '~' && letter != '\\') {
        line += letter;
      } else {
        line += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
      }
    }
  }

  const bool is_on_;
  weft::channel<std::string> lines_{queued_lines};
  std::atomic<std::uint64_t> last_id_{0};
  std::atomic<std::uint64_t> dropped_{0};
};

}  // namespace http
