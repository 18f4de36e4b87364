// Reading a file that is in the page cache.
#include "harness.hpp"
#include "support/pages.hpp"

namespace {

using namespace perf;

weft::task<> read_blocks(const arguments& given) {
  const std::string path = given.text("path");
  auto source = co_await weft::file::open(path, weft::file_mode::read);
  const page_buffer buffer(given.number("bytes"));
  const std::span<char> block = buffer.bytes();
  const std::size_t blocks = given.number("ops");
  for (meter timing(given, blocks); timing.next();) {
    for (std::size_t index = 0; index < blocks; ++index) {
      const std::size_t got = co_await source.read_at(block, index * block.size());
      check(got == block.size() && block.back() == 'w', "a whole block is read");
    }
  }
}

}  // namespace

int main(int count, char** words) {
  return dispatch(count, words, {{"file", on_executor(read_blocks)}});
}
