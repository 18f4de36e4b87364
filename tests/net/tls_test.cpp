#include <sys/ioctl.h>

#include <functional>
#include <random>
#include <weft/tls.hpp>

#include "io/sockets.hpp"
#include "net/certificates.hpp"

using namespace std::chrono_literals;
using namespace weft_test;

namespace {

using secure = weft::tls_stream<weft::unix_stream>;

struct credentials {
  scratch_directory directory;
  identity authority{directory, "authority"};
  identity site{directory, "site", &authority, "DNS:site.test,IP:127.0.0.1,IP:::1"};
  weft::tls_context server = site.server();
  weft::tls_context client = weft::tls_context::client({.ca_file = authority.certificate_file});
};

/// `near` is the client.
weft::task<two_ends<secure>> secure_ends(const credentials& with) {
  auto ends = unix_ends();
  auto both =
      co_await weft::when_all(secure::connect(std::move(ends.near), with.client, "site.test"),
                              secure::accept(std::move(ends.far), with.server));
  co_return two_ends<secure>{std::move(std::get<0>(both)), std::move(std::get<1>(both))};
}

/// The errors of the two sides of a handshake.
two_ends<std::error_code> handshake(const credentials& with, const char* host = "site.test") {
  return weft::run([&]() -> weft::task<two_ends<std::error_code>> {
    auto ends = unix_ends();
    const auto both =
        co_await weft::when_all(error_of(weft::tls_connect(ends.near, with.client, host)),
                                error_of(weft::tls_accept(ends.far, with.server)));
    co_return two_ends<std::error_code>{std::get<0>(both), std::get<1>(both)};
  });
}

std::error_code refusal(int reason) { return {reason, weft::certificate_category()}; }

/// A user's stream with the least that TLS needs, which moves a few bytes at a time.
class trickle {
 public:
  explicit trickle(weft::unix_stream& below) : below_(below) {}

  weft::task<std::size_t> read(std::span<std::byte> bytes) {
    co_return co_await below_.read(bytes.first(std::min<std::size_t>(bytes.size(), 7)));
  }
  weft::task<> write_all(std::span<const std::byte> bytes) { co_await below_.write_all(bytes); }

 private:
  weft::unix_stream& below_;
};

/// A socket whose reads are always full, if `before_read` sends something.
struct chatter {
  auto read(std::span<std::byte> bytes) {
    if (before_read) before_read();
    return below.read(bytes.first(20));  // Less than any record.
  }
  auto write_all(std::span<const std::byte> bytes) { return below.write_all(bytes); }

  weft::unix_stream& below;
  std::function<void()> before_read{};
};

}  // namespace

TEST_CASE("TLS carries both directions at once, and passes a half-close on") {
  const credentials with;
  SSL_CTX_set_max_proto_version(with.client.native_handle(),
                                GENERATE(TLS1_2_VERSION, TLS1_3_VERSION));
  const std::string bytes = numbered_bytes(1'000'000);
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    const auto mirror = [&]() -> weft::task<> {
      co_await weft::copy(ends.far, ends.far);
      co_await ends.far.close();
    };
    const auto all =
        co_await weft::when_all(read_to_end(ends.near), write_and_end(ends.near, bytes), mirror());
    EXPECT(std::get<0>(all) == bytes);
    EXPECT(co_await read_some(ends.near) == "");
    EXPECT(co_await error_of(ends.near.write_all("late")) == std::errc::broken_pipe);
    EXPECT(co_await error_of(read_some(ends.far)) == weft::errc::closed);
    co_await ends.far.close();
  });
}

TEST_CASE("a TLS client verifies the chain and the name by default") {
  credentials with;
  for (const char* host : {"site.test", "SITE.test.", "127.0.0.1", "::1", "[::1]"})
    CHECK(!handshake(with, host).near);
  const auto wrong_name = handshake(with, "other.test");
  CHECK(wrong_name.near == refusal(X509_V_ERR_HOSTNAME_MISMATCH));
  CHECK(wrong_name.far.category() == weft::tls_category());
  CHECK(handshake(with, "127.0.0.2").near == refusal(X509_V_ERR_IP_ADDRESS_MISMATCH));
  for (const char* host : {"", ".test", "site.test:443"})
    CHECK_THROWS_AS(handshake(with, host), std::invalid_argument);

  with.server = identity(with.directory, "old", &with.authority, "DNS:site.test", -60).server();
  CHECK(handshake(with).near == refusal(X509_V_ERR_CERT_HAS_EXPIRED));
  with.server = with.site.server();
  with.client = weft::tls_context::client();
  CHECK(handshake(with).near == refusal(X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY));
  with.client = weft::tls_context::client({.verify = false});
  CHECK(!handshake(with, "other.test").near);
}

TEST_CASE("a TLS server can demand a client's certificate") {
  credentials with;
  with.server = with.site.server({.client_ca_file = with.authority.certificate_file});
  CHECK(handshake(with).far.category() == weft::tls_category());
  with.client = weft::tls_context::client({.ca_file = with.authority.certificate_file,
                                           .certificate_file = with.site.certificate_file,
                                           .key_file = with.site.key_file});
  CHECK(!handshake(with).far);
}

TEST_CASE("ALPN takes the server's favourite, and fails without a common protocol") {
  credentials with;
  const auto chosen = [&]() -> weft::task<std::string> {
    const auto ends = co_await secure_ends(with);
    EXPECT(ends.near.alpn() == ends.far.alpn());
    co_return std::string(ends.near.alpn());
  };
  with.server = with.site.server({.alpn = {"h2", "http/1.1"}});
  CHECK(weft::run(chosen).empty());
  with.client = weft::tls_context::client({.alpn = {"http/1.1", "h2"}, .verify = false});
  CHECK(weft::run(chosen) == "h2");
  with.server = with.site.server({.alpn = {"imap"}});
  CHECK_THAT(handshake(with).near.message(), contains("no application protocol"));
}

TEST_CASE("bad TLS settings are refused by name") {
  credentials with;
  CHECK_THROWS_WITH(weft::tls_context::server(with.directory / "missing", with.site.key_file),
                    contains("missing: No such file"));
  CHECK_THROWS_WITH(weft::tls_context::server(with.site.certificate_file, with.authority.key_file),
                    contains("authority.key: key values mismatch"));
  CHECK_THROWS_AS(weft::tls_context::client({.alpn = {""}}), std::invalid_argument);
  with.client = with.server;
  CHECK_THROWS_WITH(handshake(with), contains("tls_context::client"));
}

TEST_CASE("a truncated or corrupted TLS stream is an error, after the bytes that were sound") {
  const credentials with;
  const std::string_view tail = GENERATE("", "\x17\x03", "this is no record of TLS at all");
  weft::run([&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    co_await ends.far.write_all("sound");
    co_await write_and_end(ends.far.transport(), tail);
    EXPECT(co_await read_some(ends.near) == "sound");
    for (int repeat = 0; repeat < 2; ++repeat) {
      const std::error_code error = co_await error_of(read_some(ends.near));
      EXPECT(tail.size() < 5 ? error == weft::errc::unexpected_end
                             : error.category() == weft::tls_category());
    }
  });
}

TEST_CASE("a TLS handshake ends when the peer is silent, leaves or speaks something else") {
  const credentials with;
  weft::run([&]() -> weft::task<> {
    auto ends = unix_ends();
    const auto accept = [&] { return weft::tls_accept(ends.far, with.server); };
    EXPECT(co_await error_of(weft::with_timeout(1ms, accept())) == weft::errc::deadline);
    co_await write_and_end(ends.near, "GET / HTTP/1.1\r\n\r\n");
    EXPECT(holds(co_await ending_of(accept()), "TLS handshake with a client: http request"));
    EXPECT(co_await error_of(accept()) == weft::errc::unexpected_end);
  });
}

TEST_CASE("TLS reads lose nothing to timeouts and selects, wherever records are split") {
  const credentials with;
  const std::string bytes = numbered_bytes(60'000);
  std::mt19937_64 random(seed());
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    auto wire = unix_ends();
    std::swap(ends.near.transport(), wire.near);  // `wire` now lies between the two.
    const auto dribble = [&]() -> weft::task<> {
      const std::string records = co_await read_to_end(wire.near);
      for (std::string_view rest = records; !rest.empty();) {
        rest.remove_prefix(co_await wire.far.write_some(rest.substr(0, 1 + random() % 900)));
        co_await weft::sleep(random() % 100 * 1us);
      }
    };
    const auto receive = [&]() -> weft::task<std::string> {
      std::string all;
      char buffer[5000];
      for (bool timed = false;; timed = !timed) {
        std::optional<std::size_t> count;
        if (timed) {
          const auto got = co_await weft::attempt(weft::with_timeout(50us, ends.near.read(buffer)));
          if (got) count = *got;
        } else {
          const auto got = co_await weft::select(ends.near.read(buffer), weft::sleep(50us));
          if (got.index() == 0) count = std::get<0>(got);
        }
        if (count == 0U) co_return all;
        all.append(buffer, count.value_or(0));
      }
    };
    const auto all = co_await weft::when_all(receive(), dribble(), write_and_end(ends.far, bytes));
    EXPECT(std::get<0>(all) == bytes);
  });
}

TEST_CASE("a TLS write that timed out resumes exactly where it says") {
  const credentials with;
  const std::string bytes = numbered_bytes(2'000'000);
  weft::run([&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    auto writing = weft::spawn([&] { return ends.near.write_all(bytes); });
    co_await until_pending(1);
    EXPECT(co_await error_of(weft::with_timeout(1ms, std::move(writing))) == weft::errc::deadline);
    EXPECT(co_await error_of(ends.near.write_all("more")) == weft::errc::torn_write);
    EXPECT(ends.near.resume_writes("another") == 0);
    const std::string_view rest = std::string_view(bytes).substr(ends.near.resume_writes(bytes));
    const auto all = co_await weft::when_all(read_to_end(ends.far), write_and_end(ends.near, rest));
    EXPECT(std::get<0>(all) == bytes);
  });
}

TEST_CASE("a flush over TLS that timed out sends the rest when it is repeated") {
  const credentials with;
  const std::string bytes = numbered_bytes(50'000);
  weft::run([&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    ends.near.transport().set_option(SOL_SOCKET, SO_SNDBUF, 4096);
    weft::buffered_writer writer(ends.near, bytes.size());
    weft::buffered_reader reader(ends.far);
    co_await writer.write_all(bytes);
    for (int repeat = 0; repeat < 2; ++repeat)
      EXPECT(co_await error_of(weft::with_timeout(2ms, writer.flush())) == weft::errc::deadline);
    std::string received(bytes.size(), '\0');
    co_await weft::when_all(writer.flush(), reader.read_exact(received));
    EXPECT(received == bytes);
  });
}

TEST_CASE("TLS writes of several pieces from several tasks do not interleave") {
  const credentials with;
  weft::run(scattered(2), [&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    const auto write = [&](char letter) -> weft::task<> {
      const std::vector<std::string> pieces(30, std::string(5000, letter));
      co_await ends.near.write_all("", std::string(149'999, letter), std::string(1, letter), "");
      co_await ends.near.write_all(pieces);
    };
    const auto check = [&]() -> weft::task<> {
      weft::buffered_reader reader(ends.far);
      std::string message(150'000, '\0');
      for (int count = 0; count < 4; ++count) {
        co_await reader.read_exact(message);
        EXPECT(message.find_first_not_of(message[0]) == std::string::npos);
      }
    };
    co_await weft::when_all(write('a'), write('b'), check());
  });
}

TEST_CASE("closing a TLS stream ends a pending read and write, and the peer sees a truncation") {
  const credentials with;
  weft::run([&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    auto reading = weft::spawn(error_of(read_some(ends.near)));
    auto writing = weft::spawn(error_of(ends.near.write_all(std::string(2'000'000, 'x'))));
    co_await until_pending(2);
    co_await ends.near.close();
    EXPECT(co_await reading == weft::errc::closed);
    EXPECT(co_await writing == weft::errc::closed);
    const auto later = co_await error_of(ends.near.write_all("more"));
    EXPECT(later == weft::errc::closed);
    EXPECT(co_await error_of(read_to_end(ends.far)) == weft::errc::unexpected_end);
  });
}

TEST_CASE("a TLS close that is dropped, or comes in a cancelled scope, still closes the socket") {
  const credentials with;
  const bool dropped = GENERATE(false, true);
  weft::run([&]() -> weft::task<> {
    auto ends = co_await secure_ends(with);
    const auto close_when_cancelled = [&](flag& started) -> weft::task<> {
      co_await until_cancelled(started);
      co_await ends.near.close();
    };
    if (dropped) {
      static_cast<void>(ends.near.close());
    } else {
      flag started;
      auto closing = weft::spawn(close_when_cancelled(started));
      co_await started.wait();
      EXPECT(co_await error_of(weft::with_timeout(0ms, std::move(closing))) ==
             weft::errc::deadline);
    }
    EXPECT(!ends.near.transport().is_open());
    EXPECT(co_await error_of(read_to_end(ends.far)) == weft::errc::unexpected_end);
  });
}

TEST_CASE("a TLS read gives way and times out while records without data keep coming") {
  const credentials with;
  const bool as_arm = GENERATE(false, true);
  weft::run(undisturbed(1), [&]() -> weft::task<> {
    auto ends = unix_ends();
    chatter endless{ends.near};
    auto both = co_await weft::when_all(weft::tls_connect(endless, with.client, "site.test"),
                                        weft::tls_accept(ends.far, with.server));
    // Before each read of the socket, the server says something that is no data.
    SSL* server = std::get<1>(both).native_handle();
    ::SSL_set0_wbio(server, ::BIO_new_socket(ends.far.native_handle(), BIO_NOCLOSE));
    endless.before_read = [&] {
      if (int unread = 0;
          ::ioctl(ends.near.native_handle(), FIONREAD, &unread) == 0 && unread >= 20)
        return;
      ::SSL_key_update(server, SSL_KEY_UPDATE_NOT_REQUESTED);
      EXPECT(::SSL_do_handshake(server) == 1);
    };
    char byte[1];
    auto& client = std::get<0>(both);
    if (as_arm) {
      const auto winner = co_await weft::select(client.read(byte), weft::sleep(5ms));
      EXPECT(winner.index() == 1);
    } else {
      const auto error = co_await error_of(weft::with_timeout(5ms, client.read(byte)));
      EXPECT(error == weft::errc::deadline);
    }
  });
}

TEST_CASE("TLS runs over a user's stream and over TLS, and survives a key update") {
  const credentials with;
  weft::run([&]() -> weft::task<> {
    auto ends = unix_ends();
    trickle slow(ends.near);
    auto outer = co_await weft::when_all(weft::tls_connect(slow, with.client, "site.test"),
                                         weft::tls_accept(ends.far, with.server));
    auto inner =
        co_await weft::when_all(weft::tls_connect(std::get<0>(outer), with.client, "site.test"),
                                weft::tls_accept(std::get<1>(outer), with.server));
    ::SSL_key_update(std::get<1>(inner).native_handle(), SSL_KEY_UPDATE_REQUESTED);
    co_await std::get<1>(inner).write_all("ping");
    EXPECT(co_await read_some(std::get<0>(inner)) == "ping");
    co_await write_and_end(std::get<0>(inner), "pong");
    EXPECT(co_await read_to_end(std::get<1>(inner)) == "pong");
  });
}
