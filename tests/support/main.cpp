#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

// The exit status that meson reports as a skip.
constexpr int skipped = 77;

// Containers commonly refuse io_uring. Where it is allowed, these arguments fail with EINVAL.
bool io_uring_is_refused() {
  io_uring_params parameters{};
  return ::syscall(SYS_io_uring_setup, 0, &parameters) < 0 && (errno == EPERM || errno == ENOSYS);
}

}  // namespace

int main(int argc, char** argv) {
  const char* backend = std::getenv("WEFT_BACKEND");
  if (backend != nullptr && std::string_view(backend) == "io_uring" && io_uring_is_refused()) {
    std::puts("skipped: this system refuses io_uring");
    return skipped;
  }
  // Catch gives the number of failures, which could be taken for a skip.
  return Catch::Session().run(argc, argv) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
