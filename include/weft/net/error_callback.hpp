#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <exception>
#include <functional>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <weft/core/executor.hpp>

namespace weft {

/// A function of a `std::exception_ptr` or a `const std::exception&`. It is trivially destructible,
/// as options must be, so it holds a lambda whose captures are references and plain values, of up
/// to 64 bytes. Anything larger goes in as `std::ref(name)`.
class error_callback {
 public:
  error_callback() = default;

  template <class Function>
    requires(!std::same_as<Function, error_callback> &&
             (std::invocable<Function&, const std::exception_ptr&> ||
              std::invocable<Function&, const std::exception&>))
  error_callback(Function function) noexcept : call_(&call<Function>) {
    static_assert(std::is_trivially_copy_constructible_v<Function> &&
                      std::is_trivially_destructible_v<Function> && sizeof(Function) <= capacity &&
                      alignof(Function) <= alignof(std::max_align_t),
                  "weft: on_error may capture only references and plain values. Give this "
                  "function a name that outlives its use, and pass std::ref(name)");
    ::new (bytes_.data()) Function(function);
  }

  explicit operator bool() const noexcept { return call_ != nullptr; }
  void operator()(const std::exception_ptr& error) { call_(bytes_.data(), error); }

 private:
  static constexpr std::size_t capacity = 64;

  template <class Function>
  static void call(void* bytes, const std::exception_ptr& error) {
    Function& function = *std::launder(static_cast<Function*>(bytes));
    if constexpr (std::invocable<Function&, const std::exception_ptr&>) {
      std::invoke(function, error);
    } else {
      try {
        std::rethrow_exception(error);
      } catch (const std::exception& known) {
        std::invoke(function, known);
      } catch (...) {
        std::invoke(function, std::runtime_error(detail::describe_exception(error)));
      }
    }
  }

  void (*call_)(void*, const std::exception_ptr&) = nullptr;
  alignas(std::max_align_t) std::array<std::byte, capacity> bytes_{};
};

}  // namespace weft
