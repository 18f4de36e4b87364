#pragma once

// The tasks of a dump, merged as they are seen, so that it needs memory by the number of different
// stacks. Two tasks are alike if their parents are, and they have the same state, group and awaits.
// Their names and what they wait for may differ, and the first few of each are kept.

#include <cstddef>
#include <source_location>
#include <string>
#include <vector>
#include <weft/observe/numbering.hpp>
#include <weft/observe/task_walk.hpp>

namespace weft::detail {

class stack_tree {
 public:
  explicit stack_tree(const group_table& groups) noexcept : groups_(groups) {}

  /// A `task_visitor`.
  std::size_t add(const task_view& seen);

  /// Appends the tree, the most numerous tasks first.
  void write(std::string& text);

 private:
  /// The first few different values.
  struct examples {
    void add(std::string_view value, std::size_t limit);

    std::vector<std::string> values;
    bool has_more = false;
  };

  struct stack {
    std::size_t count = 0;
    std::size_t depth = 0;  // As it is written, which `write` works out.
    task_view::status state{};
    std::uint8_t group = 0;
    bool cancelled = false;
    bool whole = true;
    std::vector<std::source_location> awaits;  // Innermost first.
    examples names;
    examples details;
    nanoseconds timeout = never;  // The earliest.
    std::vector<std::size_t> children;
  };

  const stack* continuation(const stack& outer) const noexcept;
  void write_heading(const stack& first, const stack& last, const std::string& indent,
                     std::string& text) const;
  void write_awaits(const stack& first, const std::string& indent, std::string& text) const;
  std::string remark_on(const stack& tasks) const;

  const group_table& groups_;
  const nanoseconds time_ = now();
  std::vector<stack> stacks_;
  std::vector<std::size_t> roots_;
  numbering numbers_;
  std::string key_;  // These two only save allocations.
  std::vector<std::source_location> awaits_;
};

}  // namespace weft::detail
