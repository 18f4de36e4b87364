#pragma once

#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <utility>
#include <weft/weft.hpp>

namespace sample {

/// Says where `server` listens and runs it. SIGINT or SIGTERM cancels it, which makes `weft::serve`
/// drain its connections.
inline weft::task<> until_signal(weft::address where, weft::task<> server) {
  weft::signal_set signals{SIGINT, SIGTERM};
  fmt::print("listening on {}\n", where);
  std::fflush(stdout);
  const auto signalled = [&]() -> weft::task<> { co_await signals.next(); };
  co_await weft::race(std::move(server), signalled());
}

}  // namespace sample
