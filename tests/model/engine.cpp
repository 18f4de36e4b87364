#include "model/engine.hpp"

#include <cxxabi.h>

#include <array>
#include <cstring>
#include <iostream>
#include <relacy/relacy.hpp>

#undef new
#undef delete
#undef memory_order_relaxed
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel

// Relacy's replacements are inline. Emitting them makes the other files use them too.
[[gnu::used]] static void* (*const allocators[])(std::size_t) = {operator new, operator new[] };
[[gnu::used]] static void (*const deallocators[])(void*) = {operator delete, operator delete[] };

namespace model {
namespace {

constexpr int bounded_threads = 3;
constexpr int random_threads = 6;

using word = rl::atomic<std::uint64_t>;
using variable = rl::var<int>;
using counter = rl::semaphore<struct counter_tag>;

template <class T, std::size_t Size>
T* object_in(char (&room)[Size]) {
  static_assert(sizeof(T) <= Size);
  return reinterpret_cast<T*>(room);
}

rl::debug_info info(place where) { return {"", where.file_name(), where.line()}; }

rl::memory_order translate(std::memory_order order) {
  if (order == std::memory_order_relaxed) return rl::mo_relaxed;
  if (order == std::memory_order_acquire) return rl::mo_acquire;
  if (order == std::memory_order_release) return rl::mo_release;
  return order == std::memory_order_acq_rel ? rl::mo_acq_rel : rl::mo_seq_cst;
}

struct cleanup {
  void (*dispose)(void*);
  void* slot;
};

struct execution {
  unsigned burst = 1;  // The mean number of steps between two chances of a switch.
  std::int64_t pace = 1;
  unsigned heavy_barriers = 0;
  std::array<cleanup, 16> cleanups{};
  std::size_t cleanup_count = 0;
  // Vector clocks. Relacy's own system-wide fence orders everything before it, on every thread,
  // with everything after it, and would so hide a missing light barrier or release.
  std::array<rl::timestamp_t, random_threads> lights{};
  std::array<rl::timestamp_t, random_threads> heavies{};
} current;

const check* running = nullptr;

void barrier(std::array<rl::timestamp_t, random_threads>& own,
             const std::array<rl::timestamp_t, random_threads>& partners) {
  rl::thread_info_base& thread = *rl::ctx().threadx_;
  ++thread.own_acq_rel_order_;
  for (std::size_t other = 0; other < std::size_t(rl::ctx().get_thread_count()); ++other) {
    rl::timestamp_t& known = thread.acq_rel_order_[other];
    own[other] = std::max(own[other], known);
    known = std::max(known, partners[other]);
  }
}

/// Keeps what a real thread would have to itself while other fibers run.
class thread_state {
 public:
  thread_state() {
    swap_out(abi::__cxa_get_globals(), exceptions_);
    if (thread_pointer != nullptr) swap_out(thread_pointer, pointer_);
  }
  ~thread_state() {
    std::memcpy(abi::__cxa_get_globals(), &exceptions_, sizeof exceptions_);
    if (thread_pointer != nullptr) std::memcpy(thread_pointer, &pointer_, sizeof pointer_);
  }

 private:
  template <class T>
  static void swap_out(void* from, T& to) {
    std::memcpy(&to, from, sizeof to);
    std::memset(from, 0, sizeof to);
  }

  struct {  // As the Itanium C++ ABI lays it out.
    void* caught;
    unsigned uncaught;
  } exceptions_{};
  std::uintptr_t pointer_ = 0;
};

/// A switch at every step, Relacy's habit, almost never lets one thread get far ahead.
void step() {
  clock += current.pace;
  if (current.burst > 1 && choose(current.burst) != 0) return;
  const thread_state kept;
  rl::ctx().sched();
}

void clear_slot() { std::memset(current.cleanups[--current.cleanup_count].slot, 0, sizeof(void*)); }

template <int Threads>
struct suite : rl::test_suite<suite<Threads>, 1> {
  static constexpr rl::thread_id_t dynamic_thread_count = Threads - 1;

  void thread(unsigned /*index*/) {
    while (current.cleanup_count > 0) clear_slot();  // Left by an execution that failed.
    current = {};
    clock = 1'000'000'000;
    patience = 1;
    if (running->kind == check::search::random) {
      current.burst = 1U << (2 * choose(4));
      current.pace = std::int64_t{500} << (3 * choose(3));
    }
    running->program();
    for (; current.cleanup_count > 0; clear_slot()) {
      const cleanup& last = current.cleanups[current.cleanup_count - 1];
      last.dispose(last.slot);
    }
  }
};

template <int Threads, template <rl::thread_id_t> class Scheduler>
bool explore_with(rl::test_params& params, bool trace) {
  rl::ostringstream state;
  const auto run = [&](bool replay) {
    return rl::run_test<suite<Threads>, Scheduler<Threads>>(params, state, replay);
  };
  const rl::test_result_e result = run(false);
  const rl::iteration_t executions = params.stop_iteration;
  if (result != rl::test_result_success && trace) {
    params.initial_state = state.str();
    params.collect_history = true;
    run(true);
  }
  std::cout << rl::test_result_str(result) << " after " << executions << " executions\n";
  return result == rl::test_result_success;
}

}  // namespace

bool explore(const check& chosen, unsigned effort, bool trace) {
  running = &chosen;
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.progress_stream = &nowhere;
  params.execution_depth_limit = 100'000;
  if (chosen.kind == check::search::bounded) {
    params.search_type = rl::sched_bound;
    params.context_bound = chosen.extent;
    params.execution_depth_limit = 2'000;
    return explore_with<bounded_threads, rl::context_bound_scheduler>(params, trace);
  }
  params.iteration_count = rl::iteration_t{chosen.extent} * effort;
  return explore_with<random_threads, rl::random_scheduler>(params, trace);
}

void expect(bool condition, place where) {
  if (!condition) rl::ctx().fail_test("", rl::test_result_user_assert_failed, info(where));
}

unsigned choose(unsigned limit) { return rl::rand(limit); }

void yield(place where) {
  const thread_state kept;
  rl::yield(1, info(where));
}

void light_barrier() { barrier(current.lights, current.heavies); }

void heavy_barrier() {
  step();
  ++current.heavy_barriers;
  barrier(current.heavies, current.lights);
}

unsigned heavy_barriers_so_far() { return current.heavy_barriers; }

void* start_thread(void* (*body)(void*), void* argument) {
  return rl::ctx().create_thread(body, argument);
}

void join_thread(void* thread) {
  const thread_state kept;
  static_cast<rl::win_waitable_object*>(thread)->wait(false, false, RL_INFO);
}

void at_end(void (*dispose)(void*), void* slot) {
  current.cleanups.at(current.cleanup_count++) = {dispose, slot};
}

shadow::shadow() {
  new (object_in<variable>(room_)) variable;
  write(place::current());
}

shadow::~shadow() {
  write(place::current());
  std::destroy_at(object_in<variable>(room_));
}

void shadow::read(place where) const { (*object_in<variable>(room_))(info(where)).load(); }
void shadow::write(place where) { (*object_in<variable>(room_))(info(where)).store(0); }

cell::cell(std::uint64_t bits) {
  const rl::preemption_disabler indivisible(rl::ctx());
  (new (object_in<word>(room_)) word)->store(bits, rl::mo_relaxed, RL_INFO);
}

cell::~cell() { std::destroy_at(object_in<word>(room_)); }

std::uint64_t cell::load(std::memory_order order, place where) const {
  latest(where);
  const rl::preemption_disabler indivisible(rl::ctx());
  return object_in<word>(room_)->load(translate(order), info(where));
}

void cell::store(std::uint64_t bits, std::memory_order order, place where) {
  latest(where);
  const rl::preemption_disabler indivisible(rl::ctx());
  object_in<word>(room_)->store(bits, translate(order), info(where));
}

std::uint64_t cell::latest(place where) const {
  step();
  lifetime_.read(where);
  return object_in<word>(room_)->debug_value();
}

bool cell::replace(std::uint64_t expected, std::uint64_t bits, std::memory_order order,
                   place where) {
  const rl::preemption_disabler indivisible(rl::ctx());
  return object_in<word>(room_)->compare_exchange_strong(expected, bits, translate(order),
                                                         info(where));
}

semaphore::semaphore(unsigned count) {
  (new (object_in<counter>(room_)) counter)->init(false, count, 1'000'000, RL_INFO);
}

semaphore::~semaphore() {
  const thread_state kept;
  object_in<counter>(room_)->deinit(RL_INFO);
  std::destroy_at(object_in<counter>(room_));
}

void semaphore::post(place where) {
  lifetime_.read(where);
  const thread_state kept;
  unsigned before = 0;
  object_in<counter>(room_)->post(1, before, info(where));
}

void semaphore::wait(place where) {
  lifetime_.read(where);
  const thread_state kept;
  object_in<counter>(room_)->wait(false, false, info(where));
}

}  // namespace model
