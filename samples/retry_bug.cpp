// Finds a bug with the simulator. A client retries a deposit whose answer did not come, and a bank
// that does not recognise the repeat credits it twice. No run without faults shows it.

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <weft/sim.hpp>

namespace {

using namespace std::chrono_literals;

constexpr const char* usage = R"(Usage: retry_bug [--mended]

Explores 1,000 seeds of a small bank and its client, under network faults. Exits with 1 and names
the seed if a deposit is credited twice; WEFT_SEED replays that run. --mended runs a bank that
remembers the deposits it has seen.
)";

// The application. It knows nothing of the simulator.

class bank {
 public:
  explicit bank(bool mended) : mended_(mended) {}

  /// Each line is the id of a deposit of one coin.
  weft::task<> converse(weft::tcp_stream peer) {
    weft::buffered_reader requests(peer);
    for (;;) {
      const auto id = co_await requests.read_line();
      if (!id) co_return;
      if (!id->ends_with(';')) continue;  // The connection ended in the middle of it.
      credit(*id);
      co_await peer.write_all("ok\n");
    }
  }

  int balance() const { return balance_; }

 private:
  void credit(const std::string& id) {
    const std::lock_guard held(mutex_);
    const bool is_new = seen_.insert(id).second;
    if (is_new || !mended_) ++balance_;
  }

  const bool mended_;
  std::mutex mutex_;
  std::set<std::string> seen_;
  std::atomic<int> balance_{0};
};

weft::task<> run_bank(bank& accounts) {
  auto listener = weft::tcp_listener::bind(":7000");
  const auto converse = [&](weft::tcp_stream peer) { return accounts.converse(std::move(peer)); };
  const weft::serve_options quiet{.on_error = [](const std::exception_ptr& /*error*/) {}};
  co_await weft::serve(listener, converse, quiet);
}

weft::task<bool> try_deposit(int id) {
  auto connection = co_await weft::tcp_stream::connect("bank:7000");
  co_await connection.write_all(fmt::format("deposit-{};\n", id));
  weft::buffered_reader answers(connection);
  const auto answer = co_await answers.read_line();
  co_return answer == "ok";
}

weft::task<> deposit(int count) {
  for (int id = 0; id < count;) {
    const auto confirmed = co_await weft::attempt(weft::with_timeout(1s, try_deposit, id));
    if (confirmed && *confirmed) {
      ++id;
    } else {
      co_await weft::sleep(100ms);
    }
  }
}

// The test.

weft::task<> every_deposit_counts_once(bool mended) {
  constexpr int deposits = 3;
  bank accounts(mended);
  co_await weft::race(weft::sim::on_host("bank", run_bank(accounts)),
                      weft::sim::on_host("client", deposit, deposits));
  if (accounts.balance() != deposits)
    throw std::runtime_error(
        fmt::format("{} deposits were credited as {}", deposits, accounts.balance()));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view given = argc == 2 ? argv[1] : "";
  if (argc > 1 && given != "--mended") {
    const bool asked = given == "--help" || given == "-h";
    std::fputs(usage, asked ? stdout : stderr);
    return asked ? 0 : 2;
  }
  weft::explore(1000, {.faults = weft::sim_faults::all()}, every_deposit_counts_once, argc > 1);
  std::puts("every deposit was credited once");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
