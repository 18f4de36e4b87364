#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include <weft/net/tcp.hpp>
#include <weft/net/tls_session.hpp>

namespace weft {

namespace detail {

template <class Context>
concept is_tls_context = std::same_as<std::remove_cvref_t<Context>, tls_context>;

template <class... Kept>
task<> tls_write_all(tls_session& session, Kept... kept) {
  std::array<std::span<const std::byte>, sizeof...(Kept)> pieces{bytes_to_write(kept)...};
  co_await session.write(pieces, true);
}

/// `Pieces` is a reference, or a temporary to keep.
template <class Pieces>
task<> tls_write_range(tls_session& session, Pieces kept) {
  std::vector<std::span<const std::byte>> pieces;
  if constexpr (std::ranges::sized_range<Pieces>) pieces.reserve(std::ranges::size(kept));
  for (auto&& each : kept) pieces.push_back(bytes_to_write(each));
  co_await session.write(pieces, true);
}

template <class Kept>
task<std::size_t> tls_write_some(tls_session& session, Kept kept) {
  std::span<const std::byte> piece = bytes_to_write(kept);
  co_return co_await session.write(byte_pieces(&piece, 1), false);
}

/// What closes the descriptor at the bottom of `stream` when it is dropped, if there is one.
template <class Stream>
close_operation socket_closer(Stream& stream) {
  if constexpr (std::derived_from<Stream, descriptor_owner>) {
    return static_cast<descriptor_owner&>(stream).close();
  } else if constexpr (requires { stream.transport(), stream.close(); }) {
    return socket_closer(stream.transport());
  } else {
    return close_operation(nullptr);
  }
}

}  // namespace detail

/// TLS over any stream, which it owns, or borrows if `Stream` is a reference. One read may overlap
/// any number of writes. It is move-only, and must outlive its operations.
///
/// Operations fail as the stream's do, or with an error of `tls_category`, which is final. The
/// destructor sends nothing, so without `shutdown_write` or `close` the peer sees a truncation.
template <class Stream = tcp_stream>
  requires readable_stream<Stream> && writable_stream<Stream>
class tls_stream {
 public:
  tls_stream() = default;

  /// Makes the server's handshake. It waits for as long as the client likes, so give it a timeout.
  /// If it fails or is cancelled, an owned stream is destroyed.
  template <detail::is_tls_context Context>
  static task<tls_stream> accept(Stream stream, Context&& context) {
    return start<Context>(std::forward<Stream>(stream), context, std::nullopt);
  }

  /// Makes the client's handshake, in the same way. Unless the server's certificate is trusted and
  /// is for `host`, a name or an IP address, it fails with an error of `certificate_category`.
  template <detail::is_tls_context Context>
  static task<tls_stream> connect(Stream stream, Context&& context, std::string_view host) {
    return start<Context>(std::forward<Stream>(stream), context, host);
  }

  /// Gives a count, or 0 after the peer's `close_notify`. If the stream ends without that, it fails
  /// with `errc::unexpected_end`. A `select` arm, if the stream's read is one. If it is cancelled
  /// or times out, it has consumed nothing.
  template <byte_buffer Buffer>
  [[nodiscard("await it")]] detail::tls_read read(Buffer&& buffer) {
    return session().read(detail::bytes_to_read(buffer));
  }

  /// Writes all of each piece. Calls never interleave. If one is cut short, later writes fail with
  /// `errc::torn_write` until `resume_writes`.
  template <byte_range... Pieces>
    requires(sizeof...(Pieces) > 0)
  task<> write_all(Pieces&&... pieces) {
    return detail::tls_write_all(session(), detail::keep_bytes(std::forward<Pieces>(pieces))...);
  }

  /// The same for a range of pieces.
  template <detail::range_of_pieces Pieces>
  task<> write_all(Pieces&& pieces) {
    detail::refuse_unsafe_temporaries<Pieces>();
    return detail::tls_write_range<Pieces>(session(), std::forward<Pieces>(pieces));
  }

  /// Writes up to 64 KiB, and gives the count. A cancel after they are encrypted gives it too; the
  /// unsent part then goes out as after `resume_writes`.
  template <byte_range Bytes>
  task<std::size_t> write_some(Bytes&& bytes) {
    return detail::tls_write_some(session(), detail::keep_bytes(std::forward<Bytes>(bytes)));
  }

  /// Allows writes again after a `write_all` was cut short, and gives how many of its bytes were
  /// encrypted. Those not yet sent lead the next write, even an empty one, or `shutdown_write`.
  std::size_t resume_writes() { return session().engine.mend(std::nullopt); }

  /// The same, but only if the write that was cut short began with `first_piece`, as on a socket.
  template <byte_range Bytes>
  std::size_t resume_writes(Bytes&& first_piece) {
    return session().engine.mend(detail::tear::origin_of(std::ranges::data(first_piece)));
  }

  /// Waits for earlier writes, sends `close_notify` and ends the stream's writing. Reads go on.
  task<> shutdown_write() { return session().shutdown_write(); }

  /// Sends `close_notify`, unless a write is pending or torn, and closes the stream. That can wait
  /// for a peer that does not read; a cancel then still closes. Closing twice is harmless. If it is
  /// dropped, or awaited in a cancelled scope, it sends nothing but still closes a socket.
  [[nodiscard("await it, or the peer sees a truncation")]] task<> close() {
    return session().close(detail::socket_closer(transport()));
  }

  /// The protocol that ALPN chose, or an empty one.
  std::string_view alpn() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    ::SSL_get0_alpn_selected(native_handle(), &name, &size);
    return {reinterpret_cast<const char*>(name), size};
  }

  /// The stream below. To read or write it would break the connection.
  std::remove_reference_t<Stream>& transport() const { return session().stream; }

  auto peer_address() const
    requires requires(Stream& below) { below.peer_address(); }
  {
    return transport().peer_address();
  }

  /// For questions such as `SSL_get0_peer_certificate`, while no operation is pending.
  SSL* native_handle() const { return session().engine.native(); }

 private:
  using session_type = detail::tls_session_over<Stream>;

  template <class Context>
  static task<tls_stream> start(Stream&& stream, const tls_context& context,
                                std::optional<std::string_view> host) {
    // A temporary context comes with temporary options.
    if constexpr (!std::is_reference_v<Context>)
      detail::refuse_unsafe_temporaries<tls_client_options>();
    return establish(std::make_unique<session_type>(std::forward<Stream>(stream), context, host));
  }

  static task<tls_stream> establish(std::unique_ptr<session_type> fresh) {
    co_await fresh->shake_hands();
    tls_stream made;
    made.session_ = std::move(fresh);
    co_return made;
  }

  session_type& session() const {
    if (!session_) detail::misuse("this tls_stream is empty: it was moved from, or never opened");
    return *session_;
  }

  std::unique_ptr<session_type> session_;
};

/// `tls_stream<Stream>::accept`. It owns an rvalue stream and borrows an lvalue.
template <class Stream, detail::is_tls_context Context>
task<tls_stream<Stream>> tls_accept(Stream&& stream, Context&& context) {
  return tls_stream<Stream>::accept(std::forward<Stream>(stream), std::forward<Context>(context));
}

/// `tls_stream<Stream>::connect`, in the same way.
template <class Stream, detail::is_tls_context Context>
task<tls_stream<Stream>> tls_connect(Stream&& stream, Context&& context, std::string_view host) {
  return tls_stream<Stream>::connect(std::forward<Stream>(stream), std::forward<Context>(context),
                                     host);
}

}  // namespace weft
