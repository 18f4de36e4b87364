#pragma once

// What stands in for the standard library's atomics, mutexes and threads in the checked code.

#include <concepts>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

#include "model/engine.hpp"

namespace model {

template <class T>
class atomic {
  using order = std::memory_order;
  static constexpr order strongest = std::memory_order_seq_cst;
  static constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  static_assert(size <= sizeof(std::uint64_t));

 public:
  atomic(T value = T{}) noexcept : cell_(encode(value)) {}
  atomic& operator=(T value) noexcept {
    store(value);
    return *this;
  }
  operator T() const noexcept { return load(); }

  T load(order how = strongest, place where = place::current()) const noexcept {
    return decode(cell_.load(how, where));
  }
  void store(T value, order how = strongest, place where = place::current()) noexcept {
    cell_.store(encode(value), how, where);
  }
  T exchange(T value, order how = strongest, place where = place::current()) noexcept {
    return update([value](T /*old*/, T /*operand*/) { return value; }, value, how, where);
  }
  T fetch_add(T operand, order how = strongest, place where = place::current()) noexcept {
    return update(std::plus<T>(), operand, how, where);
  }
  T fetch_sub(T operand, order how = strongest, place where = place::current()) noexcept {
    return update(std::minus<T>(), operand, how, where);
  }
  T fetch_or(T operand, order how = strongest, place where = place::current()) noexcept {
    return update(std::bit_or<T>(), operand, how, where);
  }
  T fetch_and(T operand, order how = strongest, place where = place::current()) noexcept {
    return update(std::bit_and<T>(), operand, how, where);
  }
  bool compare_exchange_strong(T& expected, T value, order how = strongest,
                               place where = place::current()) noexcept {
    const std::uint64_t wanted = encode(expected);
    expected = decode(cell_.latest(where));
    return cell_.replace(wanted, encode(value), how, where);
  }
  bool compare_exchange_weak(T& expected, T value, order how = strongest,
                             place where = place::current()) noexcept {
    return compare_exchange_strong(expected, value, how, where);
  }

 private:
  static std::uint64_t encode(T value) noexcept {
    std::uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const void*>(&value), size);
    return bits;
  }
  static T decode(std::uint64_t bits) noexcept {
    T value;
    std::memcpy(static_cast<void*>(&value), &bits, size);
    return value;
  }

  template <class Combine>
  T update(Combine combine, T operand, order how, place where) noexcept {
    const std::uint64_t old = cell_.latest(where);
    cell_.replace(old, encode(combine(decode(old), operand)), how, where);
    return decode(old);
  }

  cell cell_;
};

/// A value that is not atomic, so that any race on it fails the check.
template <class T>
class plain {
 public:
  plain(T value = T{}) noexcept : value_(value) {}
  plain(const plain& other) noexcept : value_(other.get()) {}
  plain& operator=(const plain& other) noexcept { return *this = other.get(); }
  plain& operator=(T value) noexcept {
    shadow_.write(place::current());
    value_ = value;
    return *this;
  }

  T get() const noexcept {
    shadow_.read(place::current());
    return value_;
  }
  operator T() const noexcept { return get(); }
  T operator++() noexcept { return *this = static_cast<T>(get() + 1); }
  T operator--() noexcept { return *this = static_cast<T>(get() - 1); }

 private:
  shadow shadow_;
  T value_;
};

class mutex {
 public:
  void lock() { free_.wait(); }
  /// As the standard allows. Its only user is the frame depot, which no check fills.
  static bool try_lock() { return false; }
  void unlock() { free_.post(); }

 private:
  semaphore free_{1};
};

/// For one waiter.
class condition_variable {
 public:
  template <class Lock, class Predicate>
  void wait(Lock& lock, Predicate is_over) {
    while (!is_over()) {
      lock.unlock();
      signals_.wait();
      lock.lock();
    }
  }
  void notify_one() { signals_.post(); }

 private:
  semaphore signals_;
};

/// Joins when it is destroyed.
class thread {
 public:
  thread() = default;
  template <class... Args, std::invocable<Args...> Body>
  explicit thread(Body body, Args... args) {
    // Relacy makes a choice at each `delete`, which would double a bounded search.
    const auto call = [body, args...] { std::invoke(body, args...); };
    using closure = std::remove_const_t<decltype(call)>;
    const auto run = [](void* held) -> void* {
      (*static_cast<closure*>(held))();
      std::destroy_at(static_cast<closure*>(held));
      std::free(held);
      return nullptr;
    };
    handle_ = start_thread(run, new (std::malloc(sizeof call)) closure(call));
  }
  thread(thread&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  thread& operator=(thread&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~thread() {
    if (joinable()) join();
  }

  bool joinable() const noexcept { return handle_ != nullptr; }
  void join() { join_thread(std::exchange(handle_, nullptr)); }

 private:
  void* handle_ = nullptr;
};

/// Makes what the library would keep for the whole process last for one execution.
template <class T>
void delete_at_end(T*& object) {
  at_end([](void* slot) { delete *static_cast<T**>(slot); }, static_cast<void*>(&object));
}

inline constexpr auto bounded = check::search::bounded;
inline constexpr auto sampled = check::search::random;
inline constexpr unsigned endless = ~0U;  // For `patience`.

}  // namespace model
