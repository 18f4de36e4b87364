// Prints the POSIX checksum of every regular file under the given paths, in no particular order, as
// `find PATH... -type f -exec cksum {} +` does.
//
// One task walks the tree and several read files, all through `blocking`. The channel between them
// holds the walk back, so memory does not grow with the number or the size of the files.

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <ranges>
#include <string>
#include <vector>
#include <weft/weft.hpp>

namespace {

namespace fs = std::filesystem;

constexpr std::size_t entries_per_call = 256;
constexpr std::size_t read_size = std::size_t{64} * 1024;

std::atomic<bool> failed{false};

void complain(const fs::path& path, std::error_code error) {
  fmt::print(stderr, "checksum: {}: {}\n", path.native(), error.message());
  failed = true;
}

constexpr auto crc_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte << 24;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc >> 31) != 0 ? 0x04c11db7 : 0);
    table[byte] = crc;
  }
  return table;
}();

/// Blocks. One `fwrite` of a whole line keeps the threads' lines apart.
void print_checksum(const fs::path& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw std::system_error(errno, std::system_category());

  std::uint32_t crc = 0;
  const auto add = [&](std::uint8_t byte) { crc = (crc << 8) ^ crc_table[(crc >> 24) ^ byte]; };
  std::array<std::uint8_t, read_size> buffer;
  std::uint64_t size = 0;
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    for (std::size_t index = 0; index < count; ++index) add(buffer[index]);
    size += count;
  }
  if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::system_category());
  for (std::uint64_t rest = size; rest != 0; rest >>= 8) add(static_cast<std::uint8_t>(rest));

  const std::string line = fmt::format("{} {} {}\n", ~crc, size, path.native());
  std::fwrite(line.data(), 1, line.size(), stdout);
}

struct entry {
  fs::path path;
  fs::file_type type;
};

/// Blocks. Symbolic links are not followed, and what cannot be looked at is reported.
entry look_at(const fs::path& path) {
  std::error_code error;
  const fs::file_type type = fs::symlink_status(path, error).type();
  if (error) complain(path, error);
  return {path, type};
}

/// Blocks.
std::vector<entry> read_entries(fs::directory_iterator& listing) {
  std::vector<entry> entries;
  for (; listing != end(listing) && entries.size() < entries_per_call; ++listing)
    entries.push_back(look_at(listing->path()));
  return entries;
}

weft::task<> walk(const entry& start, const weft::sender<fs::path>& files) {
  if (start.type == fs::file_type::regular) co_await files.send(start.path);
  if (start.type != fs::file_type::directory) co_return;
  try {
    auto listing = co_await weft::blocking([&] { return fs::directory_iterator(start.path); });
    while (listing != end(listing)) {
      const std::vector<entry> entries = co_await weft::blocking(read_entries, std::ref(listing));
      for (const entry& each : entries) co_await walk(each, files);
    }
  } catch (const fs::filesystem_error& error) {
    complain(start.path, error.code());
  }
}

/// The channel closes when this task, and with it `files`, ends.
weft::task<> find_files(const std::vector<fs::path>& roots, weft::sender<fs::path> files) {
  for (const fs::path& root : roots) {
    const entry start = co_await weft::blocking(look_at, root);
    co_await walk(start, files);
  }
}

weft::task<> sum_files(weft::channel<fs::path> files) {
  while (const auto path = co_await files.recv()) {
    const weft::result<> done = co_await weft::attempt(weft::blocking(print_checksum, *path));
    if (!done) complain(*path, done.error());
  }
}

weft::task<> checksum(const std::vector<fs::path>& roots) {
  const weft::channel<fs::path> files(entries_per_call);
  // More than one for each CPU, as some will be waiting for the disk.
  const unsigned readers = 2 * weft::this_executor().workers();
  const auto reader = [&](unsigned /*index*/) { return sum_files(files); };
  co_await weft::when_all(find_files(roots, files.sender()),
                          weft::for_each(std::views::iota(0U, readers), readers, reader));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::fputs("Usage: checksum PATH...\n", stderr);
    return 2;
  }
  weft::run(checksum, std::vector<fs::path>(argv + 1, argv + argc));
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    complain("standard output", std::make_error_code(std::errc::io_error));
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "checksum: %s\n", error.what());
  return 1;
}
