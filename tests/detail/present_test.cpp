#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <weft/detail/base/present.hpp>

#include "support/test.hpp"

namespace {

template <class Word, std::size_t Count>
void check_words() {
  struct small {
    std::array<Word, Count> words;
  };
  for (const int first : {0, 1, 200}) {
    small value{};
    if (first != 0) std::iota(value.words.begin(), value.words.end(), static_cast<Word>(first));
    const std::optional<small> made = weft::detail::present(small(value));
    CHECK((made.has_value() && made->words == value.words));
  }
}

template <class Word, std::size_t... Index>
void check_sizes(std::index_sequence<Index...> /*counts*/) {
  (check_words<Word, Index + 1>(), ...);
}

}  // namespace

TEST_CASE("an optional that is put together by hand holds its value, whatever the size") {
  check_sizes<std::uint8_t>(std::make_index_sequence<17>{});
  check_sizes<std::uint16_t>(std::make_index_sequence<9>{});
  check_sizes<std::uint32_t>(std::make_index_sequence<5>{});
  check_sizes<std::uint64_t>(std::make_index_sequence<3>{});

  struct padded {
    const std::uint32_t number;
    char letter = 'x';
  };
  const std::optional<padded> made = weft::detail::present(padded{7});
  CHECK((made.has_value() && made->number == 7 && made->letter == 'x'));
}
