#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <vector>
#include <weft/detail/sched/family.hpp>
#include <weft/detail/sched/run_queue.hpp>

#include "support/test.hpp"

using namespace weft::detail;

namespace {

struct inert_task final : task_block {
  void start() noexcept override {}
  void finish(worker& /*self*/) noexcept override {}
};

using tasks = std::vector<task_block*>;

bool is_mobile(const task_block* task) { return task->mobile; }

tasks drain(task_batch& batch) {
  tasks all;
  while (task_block* task = batch.pop()) all.push_back(task);
  return all;
}

struct queue_model {
  tasks line;
  tasks forks;  // Oldest first.
  std::size_t round = 0;

  task_block* pop() {
    if (!forks.empty() && (round == 0 || line.empty())) return take(forks, forks.end() - 1);
    if (!forks.empty()) --round;
    return line.empty() ? nullptr : take(line, line.begin());
  }

  tasks take_from_line(std::size_t limit) {
    tasks taken;
    while (taken.size() < limit && std::ranges::any_of(line, is_mobile))
      taken.push_back(take(line, std::ranges::find_if(line, is_mobile)));
    return taken;
  }

  tasks take_oldest_forks(std::ptrdiff_t limit) {
    const auto oldest = std::ranges::find_if(forks, is_mobile);
    const auto others = std::find_if(
        oldest, forks.end(), [&](task_block* fork) { return fork->parent != (*oldest)->parent; });
    const auto end = oldest + std::min((others - oldest + 1) / 2, limit);
    tasks taken(std::reverse_iterator{end}, std::reverse_iterator{oldest});
    forks.erase(oldest, end);
    return taken;
  }

  static task_block* take(tasks& from, tasks::iterator which) {
    task_block* task = *which;
    from.erase(which);
    return task;
  }
};

}  // namespace

TEST_CASE("a run queue orders and gives up its tasks as its model does") {
  std::array<family, 3> families;  // The first one's tasks are pinned.
  std::array<inert_task, 24> all;
  tasks unused;
  for (inert_task& task : all) unused.push_back(&task);
  std::array<run_queue, 2> queues;
  run_queue* queue = queues.data();
  queue_model model;
  std::mt19937_64 random(weft_test::seed());

  for (int step = 0; step < 30'000; ++step) {
    const auto action = unused.empty() ? 6 : random() % 11;
    const auto limit = static_cast<std::uint32_t>(1 + random() % 3);
    task_block* fresh = action < 6 ? queue_model::take(unused, unused.begin()) : nullptr;
    if (fresh != nullptr) {
      fresh->parent = &families[random() % 3];
      fresh->mobile = fresh->parent != families.data();
    }
    tasks got;
    tasks expected;
    task_batch batch;
    if (action < 3) {
      queue->push_fork(*fresh);
      model.forks.push_back(fresh);
    } else if (action == 3 && !queue->has_forks()) {
      got = {&queue->rotate(*fresh)};
      model.line.push_back(fresh);
      expected = {model.pop()};
    } else if (action < 6) {
      queue->line_up_siblings(*fresh);
      queue->push(*fresh);
      while (!model.forks.empty() && model.forks.back()->parent == fresh->parent)
        model.line.push_back(queue_model::take(model.forks, model.forks.end() - 1));
      model.line.push_back(fresh);
    } else if (action < 8) {
      got = {queue->pop()};
      expected = {model.pop()};
    } else if (action == 8) {
      queue->take_from_line(limit, batch);
      got = drain(batch);
      expected = model.take_from_line(limit);
    } else if (action == 9) {
      queue->take_oldest_forks(limit, batch);
      got = drain(batch);
      expected = model.take_oldest_forks(limit);
    } else {
      run_queue* other = &queues[queue == queues.data() ? 1 : 0];
      queue->start_round();
      model.round = model.line.size();
      std::exchange(queue, other)->move_to(*other);
    }
    std::ranges::remove_copy(got, std::back_inserter(unused), nullptr);
    REQUIRE((got == expected && queue->length() == model.line.size() &&
             queue->mobile() == std::ranges::count_if(model.line, is_mobile) &&
             queue->empty() == (model.line.empty() && model.forks.empty())));
    if (std::ranges::any_of(model.forks, is_mobile)) REQUIRE(queue->fork_offer() != 0);
    if (model.forks.empty()) REQUIRE(queue->fork_offer() == 0);
  }
}

TEST_CASE("a line that is set aside comes back whole, behind what was kept and added") {
  std::mt19937_64 random(weft_test::seed());
  for (int trial = 0; trial < 2'000; ++trial) {
    std::array<inert_task, 8> all;
    const std::size_t length = random() % all.size();
    const auto kept = static_cast<std::uint32_t>(random() % 9);
    run_queue queue;
    tasks expected;
    tasks rest;
    for (inert_task& task : std::span(all).first(length)) {
      task.mobile = random() % 3 != 0;
      queue.push(task);
      (expected.size() < kept ? expected : rest).push_back(&task);
    }

    run_queue aside;
    queue.set_aside(kept, aside);
    REQUIRE(queue.length() == expected.size());
    if (random() % 2 == 0) queue.push(*expected.emplace_back(&all.back()));
    queue.take_back(aside);
    expected.insert(expected.end(), rest.begin(), rest.end());
    REQUIRE(queue.mobile() == std::ranges::count_if(expected, is_mobile));
    for (const task_block* task : expected) REQUIRE(queue.pop() == task);
    REQUIRE(queue.empty());
  }
}

TEST_CASE("a fork that stays buried is moved to the line") {
  std::array<family, 2> families;
  inert_task buried;
  inert_task newer;
  buried.parent = &families[0];
  newer.parent = &families[1];
  run_queue queue;
  queue.push_fork(buried);
  queue.push_fork(newer);
  queue.age_forks();
  CHECK(queue.length() == 0);
  queue.age_forks();
  queue.start_round();
  CHECK(queue.pop() == &buried);
  CHECK(queue.pop() == &newer);
  CHECK(queue.empty());
}
