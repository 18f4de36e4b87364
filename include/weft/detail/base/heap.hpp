#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/base/time.hpp>

namespace weft::detail {

struct heap_node {
  nanoseconds deadline = never;
  heap_node* child = nullptr;
  heap_node* sibling = nullptr;
  heap_node* back = nullptr;  // The parent of a first child, otherwise the sibling before.
  std::uint16_t bucket = 0;   // See timer_wheel.hpp.
};

/// A pairing heap, earliest deadline first. It never allocates.
class deadline_heap {
 public:
  heap_node* top() const noexcept { return root_; }

  void insert(heap_node& node) noexcept {
    node.child = node.sibling = nullptr;
    root_ = meld(root_, &node);
  }

  [[gnu::noinline]] void remove(heap_node& node) noexcept {
    heap_node* orphans = meld_siblings(node.child);
    if (&node == root_) {
      root_ = orphans;
      return;
    }
    (node.back->child == &node ? node.back->child : node.back->sibling) = node.sibling;
    if (node.sibling != nullptr) node.sibling->back = node.back;
    root_ = meld(root_, orphans);
  }

 private:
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

  heap_node* root_ = nullptr;
};

}  // namespace weft::detail
