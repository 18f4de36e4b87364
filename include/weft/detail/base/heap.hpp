#pragma once

#include <utility>
#include <weft/detail/base/list.hpp>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

struct heap_node {
  nanoseconds deadline = never;
  heap_node* child = nullptr;  // In the line: the node itself.
  heap_node* sibling = nullptr;
  heap_node* back = nullptr;  // The parent of a first child, otherwise the sibling before.
};

/// Nodes by deadline, earliest first. It never allocates, so arming a timer cannot fail.
///
/// Timeouts of one length arrive in order, and mostly leave without firing. They stand in a sorted
/// line, where both take a few stores. The rest go to a pairing heap.
class deadline_heap {
 public:
  heap_node* top() const noexcept {
    heap_node* first = line_.front();
    return first != nullptr && (root_ == nullptr || first->deadline <= root_->deadline) ? first
                                                                                        : root_;
  }

  void insert(heap_node& node) noexcept {
    if (!fits_in_line(node)) [[unlikely]] {
      // A distant deadline must not close the line for good, so each misfit takes one out.
      heap_node& last = *line_.front()->back;
      line_.remove(last);
      add_to_heap(last);
      if (!fits_in_line(node)) return add_to_heap(node);
    }
    node.child = &node;
    line_.push_back(node);
  }

  void remove(heap_node& node) noexcept {
    if (node.child == &node) [[likely]]
      return line_.remove(node);
    remove_from_heap(node);
  }

 private:
  bool fits_in_line(const heap_node& node) const noexcept {
    return line_.empty() || line_.front()->back->deadline <= node.deadline;
  }

  void add_to_heap(heap_node& node) noexcept {
    node.child = node.sibling = nullptr;
    root_ = meld(root_, &node);
  }

  [[gnu::noinline]] void remove_from_heap(heap_node& node) noexcept {
    heap_node* orphans = meld_siblings(node.child);
    if (&node == root_) {
      root_ = orphans;
      return;
    }
    (node.back->child == &node ? node.back->child : node.back->sibling) = node.sibling;
    if (node.sibling != nullptr) node.sibling->back = node.back;
    root_ = meld(root_, orphans);
  }

  static heap_node* meld(heap_node* one, heap_node* other) noexcept {
    if (one == nullptr) return other;
    if (other == nullptr) return one;
    if (other->deadline < one->deadline) std::swap(one, other);
    other->back = one;
    other->sibling = std::exchange(one->child, other);
    if (other->sibling != nullptr) other->sibling->back = other;
    return one;
  }

  static heap_node* meld_siblings(heap_node* rest) noexcept {
    heap_node* pairs = nullptr;
    while (rest != nullptr) {
      heap_node* one = rest;
      heap_node* other = one->sibling;
      rest = other != nullptr ? other->sibling : nullptr;
      heap_node* pair = meld(one, other);
      pair->sibling = std::exchange(pairs, pair);
    }
    heap_node* root = nullptr;
    while (pairs != nullptr) root = meld(root, std::exchange(pairs, pairs->sibling));
    return root;
  }

  list<heap_node, &heap_node::sibling, &heap_node::back> line_;
  heap_node* root_ = nullptr;
};

}  // namespace weft::detail
