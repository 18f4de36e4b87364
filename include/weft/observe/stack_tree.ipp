#pragma once

#include <algorithm>
#include <utility>
#include <weft/detail/base/format.hpp>
#include <weft/observe/stack_tree.hpp>
#include <weft/observe/text.hpp>

namespace weft::detail {

WEFT_INLINE void stack_tree::examples::add(std::string_view value, std::size_t limit) {
  if (has_more) return;
  for (const std::string& known : values)
    if (known == value) return;
  has_more = values.size() == limit;
  if (!has_more) values.push_back(std::string(value));
}

WEFT_INLINE std::size_t stack_tree::add(const task_view& seen) {
  constexpr std::size_t most_names = 16;
  constexpr std::size_t most_details = 4;
  const task_block& task = seen.task;
  const bool cancelled = task.is_cancelled();
  const bool whole = seen.read_awaits(awaits_);
  const char* name = seen.inherits_name ? nullptr : name_of(task);

  key_.clear();
  key_ += key_of(seen.parent_tag, seen.state, task.group, cancelled, name != nullptr);
  for (const std::source_location& place : awaits_) {
    key_ += key_of(place.function_name());
    key_ += key_of(place.line(), place.column());
  }

  const std::size_t number = numbers_.add(key_);
  if (number == stacks_.size()) {
    stacks_.push_back({0, 0, seen.state, task.group, cancelled, whole, awaits_, {}, {}, never, {}});
    (seen.parent_tag == no_tag ? roots_ : stacks_[seen.parent_tag].children).push_back(number);
  }
  stack& alike = stacks_[number];
  ++alike.count;
  if (name != nullptr) alike.names.add(name, most_names);
  if (seen.state == task_view::status::running)
    alike.details.add(format("on worker {}", {task.host().index}), most_details);
  if (wait* awaited = seen.awaited()) {
    if (!alike.details.has_more) alike.details.add(awaited->describe(), most_details);
    const bool armed = task.state == task_block::phase::parked_timed;
    if (const timer* alarm = armed ? awaited->alarm() : nullptr; alarm && alarm->is_timeout)
      alike.timeout = std::min(alike.timeout, alarm->deadline);
  }
  return number;
}

/// A timeout, a shield and a scope's body are tasks, but to their author they are calls.
WEFT_COLD WEFT_INLINE const stack_tree::stack* stack_tree::continuation(
    const stack& outer) const noexcept {
  if (outer.children.size() != 1 || outer.state != task_view::status::waiting) return nullptr;
  const stack& inner = stacks_[outer.children.front()];
  const bool is_call = inner.count == outer.count && inner.group == outer.group &&
                       inner.names.values.empty() && inner.state != task_view::status::unstarted;
  return is_call ? &inner : nullptr;
}

WEFT_COLD WEFT_INLINE void stack_tree::write_heading(const stack& first, const stack& last,
                                                     const std::string& indent,
                                                     std::string& text) const {
  text += indent + (first.count == 1 ? "task" : format("{} tasks", {first.count}));
  const std::size_t names = first.names.has_more ? 3 : first.names.values.size();
  for (std::size_t index = 0; index < names; ++index)
    text.append(index == 0 ? " " : ", ").append(in_quotes(first.names.values[index]));
  if (first.names.has_more) text += ", ...";
  if (first.group != 0) text += " in group " + in_quotes(groups_[first.group].name);

  constexpr const char* states[] = {"waiting:", "ready to run", "not started", "running"};
  text +=
      format(", {}{}", {last.cancelled ? "cancelled, " : "", states[static_cast<int>(last.state)]});
  const std::string next_line = format("\n{}  or ", {indent});
  for (const std::string& detail : last.details.values)
    text.append(&detail == last.details.values.data() ? " " : next_line).append(detail);
  text += last.details.has_more ? ", and so on\n" : "\n";
}

WEFT_COLD WEFT_INLINE std::string stack_tree::remark_on(const stack& tasks) const {
  if (tasks.state == task_view::status::running) return " (its last await)";
  if (tasks.state == task_view::status::unstarted) return " (its parent's last await)";
  if (tasks.timeout != never)
    return format(" (times out in {:.3f} s)",
                  {static_cast<double>(tasks.timeout - time_) / second});
  if (continuation(tasks) == nullptr) return "";
  return format(" ({}{})",
                {tasks.cancelled ? "cancelled, awaits " : "awaits ", tasks.details.values.front()});
}

/// Recursion takes one line, which has the outermost level's remark.
WEFT_COLD WEFT_INLINE void stack_tree::write_awaits(const stack& first, const std::string& indent,
                                                    std::string& text) const {
  const std::source_location* previous = nullptr;
  std::size_t repeats = 0;
  const auto end_line = [&] {
    if (std::exchange(previous, nullptr) == nullptr) return;
    text += repeats > 1 ? format(", {} deep\n", {repeats}) : "\n";
  };
  for (const stack* part = &first; part != nullptr; part = continuation(*part)) {
    if (!part->whole) {
      end_line();
      text += indent + "    (outer awaits are left out)\n";
    }
    for (std::size_t left = part->awaits.size(); left-- > 0; ++repeats) {
      const std::source_location& place = part->awaits[left];
      if (previous != nullptr && is_same_line(*previous, place)) continue;
      end_line();
      text +=
          format("{}    {}{}", {indent, describe_place(place), left == 0 ? remark_on(*part) : ""});
      previous = &place;
      repeats = 0;
    }
  }
  end_line();
}

WEFT_COLD WEFT_INLINE void stack_tree::write(std::string& text) {
  constexpr std::size_t deepest_indent = 24;
  std::vector<ranked> pending;
  const auto schedule = [&](const std::vector<std::size_t>& siblings, std::size_t depth) {
    for (const std::size_t number : siblings) {
      stacks_[number].depth = depth;
      pending.push_back({static_cast<std::int64_t>(stacks_[number].count), number});
    }
    sort_ranked(std::span(pending).last(siblings.size()));
  };

  for (schedule(roots_, 0); !pending.empty();) {
    const std::size_t number = pending.back().number;
    const std::size_t depth = stacks_[number].depth;
    pending.pop_back();
    const stack* last = &stacks_[number];
    while (const stack* inner = continuation(*last)) last = inner;
    const std::string indent(std::min(depth, deepest_indent) * 4, ' ');
    if (depth == 0) text += '\n';
    write_heading(stacks_[number], *last, indent, text);
    write_awaits(stacks_[number], indent, text);
    schedule(last->children, depth + 1);
  }
}

}  // namespace weft::detail
