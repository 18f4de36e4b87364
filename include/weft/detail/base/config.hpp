#pragma once

#include <cstddef>

// Marks each definition in an .ipp file. With WEFT_COMPILED, lib/ holds the only copy.
// It marks the declaration of a virtual function too: GCC otherwise takes that for the class's key
// function, and compiles the class into every file, whether or not the file uses it.
#ifdef WEFT_COMPILED
#define WEFT_INLINE
#else
#define WEFT_INLINE inline
#endif

// For the few functions that make up a yield, a spawn or a hand-off.
#ifdef __OPTIMIZE__
#define WEFT_HOT [[gnu::always_inline]] inline
#define WEFT_HOT_LAMBDA __attribute__((always_inline))
#else
#define WEFT_HOT inline
#define WEFT_HOT_LAMBDA
#endif

// For code whose speed matters less than the time that it takes to compile: start-up and reports.
// Not `gnu::cold`, which would spread to the user's function that starts an executor.
#if !defined(__OPTIMIZE__)
#define WEFT_COLD
#elif defined(__clang__)
#define WEFT_COLD [[clang::minsize]]
#else
#define WEFT_COLD [[gnu::optimize("Os")]]
#endif

// State that a process must have once, even if a shared object hides its symbols.
#define WEFT_PROCESS_WIDE [[gnu::visibility("default")]]

#ifdef __has_feature
#define WEFT_HAS_FEATURE(name) __has_feature(name)
#else
#define WEFT_HAS_FEATURE(name) 0
#endif

namespace weft::detail {

#if defined(__SANITIZE_ADDRESS__) || WEFT_HAS_FEATURE(address_sanitizer)
inline constexpr bool address_sanitizer = true;
#else
inline constexpr bool address_sanitizer = false;
#endif

#if defined(__SANITIZE_THREAD__) || WEFT_HAS_FEATURE(thread_sanitizer)
inline constexpr bool thread_sanitizer = true;
#else
inline constexpr bool thread_sanitizer = false;
#endif

inline constexpr std::size_t cache_line = 64;

/// A base for types that others point to.
struct immovable {
  immovable() = default;
  immovable(const immovable&) = delete;
  immovable& operator=(const immovable&) = delete;
};

}  // namespace weft::detail
