#include <memory>
#include <string>
#include <weft/core/error.hpp>
#include <weft/core/result.hpp>

#include "support/test.hpp"

using weft::result;

namespace {
weft::unexpected closed() { return weft::unexpected(weft::errc::closed); }
}  // namespace

// GCC 12 says this of any `std::optional<std::string>` that it has seen to be made empty.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

TEST_CASE("a result holds a value or an error") {
  const result<std::string> good = "text";
  CHECK((good.has_value() && *good == "text" && good->size() == 4 && !good.error()));
  CHECK(good.value_or("other") == "text");

  const result<std::string> bad = closed();
  CHECK((!bad && bad.error() == weft::errc::closed));
  CHECK(bad.value_or("other") == "other");
  CHECK(bad.error_or({}) == weft::errc::closed);
  CHECK_THROWS_AS(bad.value(), std::system_error);
  CHECK_THROWS_WITH(*bad, "closed");
}

TEST_CASE("a result may hold nothing, a reference or a move-only value") {
  CHECK(result<>().has_value());
  CHECK_THROWS_AS(result<>(closed()).value(), std::system_error);

  int target = 1;
  const result<int&> lent = target;
  CHECK(&*lent == &target);

  result<std::unique_ptr<int>> owner = std::make_unique<int>(2);
  const std::unique_ptr<int> taken = *std::move(owner);
  CHECK(*taken == 2);
}

TEST_CASE("a result of bool is true if it has a value, and copies as itself") {
  result<bool> no = false;
  const result<bool> copy = no;
  CHECK((no.has_value() && !*no && !*copy));
}

TEST_CASE("results compare with results, values and errors") {
  const result<int> one = 1;
  const result<int> bad = closed();
  CHECK((one == result<int>(1) && one == 1 && one != 2 && one != bad));
  CHECK((bad == closed() && bad != weft::unexpected(weft::errc::broken)));
  CHECK(closed().error() == weft::errc::closed);
}

TEST_CASE("results chain, and an error skips the steps") {
  const auto halve = [](int number) -> result<int> {
    if (number % 2 != 0) return closed();
    return number / 2;
  };
  const auto text = [](int number) { return std::to_string(number); };
  const auto zero = [](std::error_code) { return result<int>(0); };
  const auto as_broken = [](std::error_code) { return make_error_code(weft::errc::broken); };

  CHECK(*halve(8).and_then(halve).transform(text) == "2");
  CHECK(halve(6).and_then(halve).transform(text).error() == weft::errc::closed);
  CHECK(*halve(1).or_else(zero) == 0);
  CHECK(*halve(2).or_else(zero) == 1);
  CHECK(halve(1).transform_error(as_broken).error() == weft::errc::broken);
  CHECK(*halve(2).transform_error(as_broken) == 1);
  CHECK(*halve(2).transform([](int) {}).transform([] { return 3; }) == 3);
}

TEST_CASE("only the deadline error equals timed_out") {
  CHECK(make_error_code(weft::errc::deadline) == std::errc::timed_out);
  CHECK(make_error_code(weft::errc::closed) != std::errc::timed_out);
  CHECK(make_error_code(weft::errc::deadline) != std::errc::operation_not_permitted);
}

TEST_CASE("results convert, swap and are built in place") {
  result<std::string> text(std::in_place, 2U, 'x');
  result<std::string> other = result<const char*>(closed());
  text.swap(other);
  CHECK((text == closed() && other == "xx"));
  CHECK((text.emplace("a") == "a" && !text.error()));
  CHECK(*text.transform([](std::string& held) { return held += 'b'; }) == "ab");
  const result<long> wider = result<int>(3);
  CHECK(wider == 3);
}

TEST_CASE("a converted result views the original, and moves only from an rvalue") {
  result<std::string> text(std::in_place, 50U, 'x');
  const result<std::string_view> view = text;
  CHECK(static_cast<const void*>(view->data()) == text->data());
  const result<std::string> copy = result<std::string&>(*text);
  CHECK(copy == text);
  const result<std::shared_ptr<int>> shared =
      result<std::unique_ptr<int>>(std::make_unique<int>(1));
  CHECK(**shared == 1);
}
