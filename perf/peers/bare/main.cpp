// The floor that the kernel sets: one liburing loop, or the plain system call, with no runtime.
#include "support/meter.hpp"
#include "support/pages.hpp"
#include "support/server.hpp"

#include <fcntl.h>
#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <memory>

namespace {

using namespace perf;

class ring {
 public:
  ring() {
    constexpr unsigned entries = 4096;
    const unsigned flags = IORING_SETUP_COOP_TASKRUN | IORING_SETUP_SUBMIT_ALL;
    if (io_uring_queue_init(entries, &ring_, flags) == 0) return;
    if (io_uring_queue_init(entries, &ring_, 0) == 0) return;
    std::puts("unsupported");
    std::exit(0);
  }

  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() { io_uring_queue_exit(&ring_); }

  /// A submission entry whose completion carries `owner`.
  io_uring_sqe* entry(void* owner) {
    if (io_uring_sq_space_left(&ring_) == 0) io_uring_submit(&ring_);
    io_uring_sqe* next = io_uring_get_sqe(&ring_);
    io_uring_sqe_set_data(next, owner);
    return next;
  }

  /// Submits, waits, and calls `handle(owner, result)` for each completion.
  template <class Handler>
  void turn(Handler handle) {
    io_uring_submit_and_wait(&ring_, 1);
    unsigned head = 0;
    unsigned seen = 0;
    io_uring_cqe* completion = nullptr;
    io_uring_for_each_cqe(&ring_, head, completion) {
      handle(io_uring_cqe_get_data(completion), completion->res);
      ++seen;
    }
    io_uring_cq_advance(&ring_, seen);
  }

 private:
  io_uring ring_{};
};

int open_server(int type) {
  const int server = socket(AF_INET, type, 0);
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  check(bind(server, generic, size) == 0 && getsockname(server, generic, &size) == 0, "bind");
  if (type == SOCK_STREAM) {
    const int enabled = 1;  // Accepted sockets inherit it.
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
    check(listen(server, SOMAXCONN) == 0, "listen");
  }
  announce(ntohs(local.sin_port));
  return server;
}

struct session {
  int socket;
  std::vector<char> buffer;
  std::size_t received = 0;
  std::size_t sent = 0;
};

void submit_next(ring& queue, session& peer) {
  if (peer.sent < peer.received) {
    io_uring_prep_send(queue.entry(&peer), peer.socket, &peer.buffer[peer.sent],
                       peer.received - peer.sent, MSG_NOSIGNAL);
  } else {
    peer.sent = peer.received = 0;
    io_uring_prep_recv(queue.entry(&peer), peer.socket, peer.buffer.data(), peer.buffer.size(), 0);
  }
}

void echo(const arguments& given) {
  const std::size_t bytes = given.number("bytes");
  ring queue;
  const int listener = open_server(SOCK_STREAM);
  std::map<int, session> sessions;
  const auto handle = [&](void* owner, int result) {
    auto* peer = static_cast<session*>(owner);
    if (peer == nullptr) {
      check(result >= 0, "accept");
      submit_next(queue, sessions[result] = {result, std::vector<char>(bytes)});
      io_uring_prep_accept(queue.entry(nullptr), listener, nullptr, nullptr, 0);
    } else if (result <= 0) {
      close(peer->socket);
    } else {
      (peer->received == 0 ? peer->received : peer->sent) += static_cast<std::size_t>(result);
      submit_next(queue, *peer);
    }
  };
  io_uring_prep_accept(queue.entry(nullptr), listener, nullptr, nullptr, 0);
  for (;;) queue.turn(handle);
}

void greet(const arguments&) {
  const int listener = open_server(SOCK_STREAM);
  for (;;) {
    const int peer = accept(listener, nullptr, nullptr);
    check(peer >= 0, "accept");
    send(peer, "w", 1, MSG_NOSIGNAL);
    close(peer);
  }
}

void udp(const arguments&) {
  const int server = open_server(SOCK_DGRAM);
  std::array<char, small_message> buffer{};
  for (;;) {
    sockaddr_in sender{};
    auto* generic = reinterpret_cast<sockaddr*>(&sender);
    socklen_t size = sizeof sender;
    const ssize_t got = recvfrom(server, buffer.data(), buffer.size(), 0, generic, &size);
    check(got >= 0, "recvfrom");
    sendto(server, buffer.data(), static_cast<std::size_t>(got), 0, generic, size);
  }
}

void lateness(const arguments& given) {
  const auto length = static_cast<std::int64_t>(given.number("sleep_ns"));
  __kernel_timespec timeout{length / 1'000'000'000, length % 1'000'000'000};
  ring queue;
  std::vector<std::int64_t> delays(given.number("samples"));
  for (std::int64_t& delay : delays) {
    const std::int64_t start = now_ns();
    io_uring_prep_timeout(queue.entry(nullptr), &timeout, 0, 0);
    queue.turn([](void*, int result) { check(result == -ETIME, "the timeout fires"); });
    delay = now_ns() - start - length;
  }
  report_distribution(std::move(delays));
}

void file(const arguments& given) {
  const int source = open(given.text("path").c_str(), O_RDONLY);
  check(source >= 0, "the file opens");
  const page_buffer buffer(given.number("bytes"));
  const std::span<char> block = buffer.bytes();
  const std::size_t blocks = given.number("ops");
  for (meter timing(given, blocks); timing.next();) {
    for (std::size_t index = 0; index < blocks; ++index) {
      const auto offset = static_cast<off_t>(index * block.size());
      const ssize_t got = pread(source, block.data(), block.size(), offset);
      check(got == std::ssize(block) && block.back() == 'w', "a whole block is read");
    }
  }
  close(source);
}

}  // namespace

int main(int count, char** words) {
  return dispatch(
      count, words,
      {{"echo", echo}, {"accept", greet}, {"udp", udp}, {"sleep", lateness}, {"file", file}});
}
