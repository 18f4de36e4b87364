#pragma once

#include <weft/detail/base/format.hpp>
#include <weft/observe/lock_cycles.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

/// Which holders of mutexes cannot go on before which others do.
class holder_graph {
 public:
  explicit holder_graph(const numbering& holders) : holders_(holders), nodes_(holders.size()) {}

  /// A task's tag is the nearest holder among itself and its ancestors.
  WEFT_COLD std::size_t add(const task_view& seen) {
    std::size_t holder = seen.parent_tag;
    if (const std::size_t own = number_of(&seen.task); own != no_tag) {
      const char* name = name_of(seen.task);
      nodes_[own].label = name != nullptr ? "task " + in_quotes(name) : "a task";
      if (is_new_edge(holder, own)) nodes_[holder].edges.push_back({own, {}, {}});
      holder = own;
    }
    const wait* awaited = seen.awaited();
    const std::size_t next = awaited != nullptr ? number_of(awaited->awaited_task()) : no_tag;
    if (is_new_edge(holder, next))
      nodes_[holder].edges.push_back({next, awaited->describe(), seen.task.location});
    return holder;
  }

  WEFT_COLD std::vector<std::string> cycles() {
    std::vector<std::string> found;
    for (std::size_t start = 0; start < nodes_.size(); ++start) {
      if (nodes_[start].progress == stage::unseen) enter(start);
      while (!path_.empty()) {
        node& last = nodes_[path_.back()];
        if (last.taken == last.edges.size()) {
          last.progress = stage::done;
          path_.pop_back();
          continue;
        }
        const std::size_t next = last.edges[last.taken].to;
        if (nodes_[next].progress == stage::unseen) {
          enter(next);
          continue;
        }
        if (nodes_[next].progress == stage::on_path && found.size() < most_cycles)
          found.push_back(describe_cycle(next));
        ++last.taken;
      }
    }
    return found;
  }

 private:
  static constexpr std::size_t most_cycles = 8;

  enum class stage : std::uint8_t { unseen, on_path, done };
  struct edge {
    std::size_t to;
    std::string awaited;  // Empty from a holder to a descendant.
    std::source_location place;
  };
  struct node {
    std::string label;
    std::vector<edge> edges;
    std::size_t taken = 0;  // The edge by which the path goes on.
    stage progress = stage::unseen;
  };

  std::size_t number_of(const task_block* task) const {
    static_assert(numbering::none == no_tag);
    return holders_.find(key_of(task));
  }

  WEFT_COLD bool is_new_edge(std::size_t from, std::size_t to) {
    const std::size_t known = edges_.size();
    return from != no_tag && to != no_tag && edges_.add(key_of(from, to)) == known;
  }

  void enter(std::size_t number) {
    nodes_[number].progress = stage::on_path;
    path_.push_back(number);
  }

  WEFT_COLD std::string describe_cycle(std::size_t first) const {
    std::string text = "a cycle of mutexes:\n";
    std::size_t at = first;
    do {
      const node& from = nodes_[at];
      const edge& via = from.edges[from.taken];
      const std::string& to = nodes_[via.to].label;
      text += via.awaited.empty() ? format("  {} waits for {} below it\n", {from.label, to})
                                  : format("  {} waits to {}, held by {}\n      {}\n",
                                           {from.label, via.awaited, via.to == at ? "itself" : to,
                                            describe_place(via.place)});
      at = via.to;
    } while (at != first);
    return text;
  }

  const numbering& holders_;
  numbering edges_;
  std::vector<node> nodes_;
  std::vector<std::size_t> path_;
};

WEFT_COLD WEFT_INLINE std::vector<std::string> find_lock_cycles(pool& home,
                                                                const numbering& holders) {
  if (holders.size() == 0) return {};
  holder_graph graph(holders);
  walk_tasks(home, [&](const task_view& seen) { return graph.add(seen); });
  return graph.cycles();
}

}  // namespace weft::detail
