#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

namespace weft::detail {

template <class Signature>
class callback;

/// Holds a lambda that captures a few pointers or references. For each lambda it compiles one small
/// function, where `std::function` and `std::thread` compile dozens.
template <class Result, class... Parameters>
class callback<Result(Parameters...)> {
 public:
  callback() = default;

  template <class Lambda>
    requires(!std::is_same_v<Lambda, callback>)
  callback(Lambda lambda) noexcept : call_(call<Lambda>) {
    static_assert(std::is_trivially_copyable_v<Lambda> && sizeof lambda <= sizeof bytes_ &&
                  alignof(Lambda) <= alignof(void*));
    ::new (bytes_) Lambda(lambda);
  }

  explicit operator bool() const noexcept { return call_ != nullptr; }
  Result operator()(Parameters... arguments) const { return call_(bytes_, arguments...); }

 private:
  template <class Lambda>
  static Result call(const void* bytes, Parameters... arguments) {
    return (*std::launder(static_cast<const Lambda*>(bytes)))(arguments...);
  }

  Result (*call_)(const void*, Parameters...) = nullptr;
  alignas(void*) std::byte bytes_[4 * sizeof(void*)]{};
};

}  // namespace weft::detail
