#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <weft/detail/base/format.hpp>
#include <weft/observe/lock_cycles.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

/// Which holders of mutexes cannot go on before which others do.
class holder_graph {
 public:
  WEFT_COLD explicit holder_graph(const std::unordered_set<const task_block*>& holders) {
    for (const task_block* holder : holders) numbers_.emplace(holder, numbers_.size());
    nodes_.resize(numbers_.size());
  }

  /// A task's tag is the nearest holder among itself and its ancestors.
  WEFT_COLD std::size_t add(const task_view& seen) {
    std::size_t holder = seen.parent_tag;
    if (const std::size_t own = number_of(&seen.task); own != no_tag) {
      const char* name = name_of(seen.task);
      nodes_[own].label = name != nullptr ? "task " + in_quotes(name) : "a task";
      if (holder != no_tag) nodes_[holder].edges.try_emplace(own);
      holder = own;
    }
    const wait* awaited = seen.awaited();
    const std::size_t next = awaited != nullptr ? number_of(awaited->awaited_task()) : no_tag;
    if (holder != no_tag && next != no_tag && !nodes_[holder].edges.contains(next))
      nodes_[holder].edges[next] = {awaited->describe(), seen.task.location};
    return holder;
  }

  WEFT_COLD std::vector<std::string> cycles() {
    std::vector<std::string> found;
    for (std::size_t start = 0; start < nodes_.size(); ++start) {
      if (nodes_[start].progress == stage::unseen) enter(start);
      while (!path_.empty()) {
        node& last = nodes_[path_.back().from];
        if (path_.back().taken == last.edges.end()) {
          last.progress = stage::done;
          path_.pop_back();
          continue;
        }
        const std::size_t next = path_.back().taken->first;
        if (nodes_[next].progress == stage::unseen) {
          enter(next);
          continue;
        }
        if (nodes_[next].progress == stage::on_path && found.size() < most_cycles)
          found.push_back(describe_cycle(next));
        ++path_.back().taken;
      }
    }
    return found;
  }

 private:
  static constexpr std::size_t most_cycles = 8;

  enum class stage : std::uint8_t { unseen, on_path, done };
  struct edge {
    std::string awaited;  // Empty from a holder to a descendant.
    std::source_location place;
  };
  using edge_map = std::map<std::size_t, edge>;
  struct node {
    std::string label;
    edge_map edges;
    stage progress = stage::unseen;
  };
  struct step {
    std::size_t from;
    edge_map::const_iterator taken;
  };

  std::size_t number_of(const task_block* task) const {
    const auto found = numbers_.find(task);
    return found != numbers_.end() ? found->second : no_tag;
  }

  void enter(std::size_t number) {
    nodes_[number].progress = stage::on_path;
    path_.push_back({number, nodes_[number].edges.begin()});
  }

  WEFT_COLD std::string describe_cycle(std::size_t first) const {
    std::string text = "a cycle of mutexes:\n";
    const auto is_first = [first](const step& each) { return each.from == first; };
    for (auto at = std::find_if(path_.begin(), path_.end(), is_first); at != path_.end(); ++at) {
      const auto& [next, via] = *at->taken;
      const std::string& from = nodes_[at->from].label;
      const std::string& to = nodes_[next].label;
      text += via.awaited.empty() ? format("  {} waits for {} below it\n", {from, to})
                                  : format("  {} waits to {}, held by {}\n      {}\n",
                                           {from, via.awaited, next == at->from ? "itself" : to,
                                            describe_place(via.place)});
    }
    return text;
  }

  std::unordered_map<const task_block*, std::size_t> numbers_;
  std::vector<node> nodes_;
  std::vector<step> path_;
};

WEFT_COLD WEFT_INLINE std::vector<std::string> find_lock_cycles(
    pool& home, const std::unordered_set<const task_block*>& holders) {
  if (holders.empty()) return {};
  holder_graph graph(holders);
  walk_tasks(home, [&](const task_view& seen) { return graph.add(seen); });
  return graph.cycles();
}

}  // namespace weft::detail
