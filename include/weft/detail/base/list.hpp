#pragma once

#include <utility>
#include <weft/detail/base/config.hpp>

namespace weft::detail {

/// An intrusive, doubly linked list in one word: the first node's `Previous` is the last node.
template <class Node, Node* Node::* Next = &Node::next, Node* Node::* Previous = &Node::previous>
class list {
 public:
  list() = default;
  list(list&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}

  WEFT_HOT bool empty() const noexcept { return first_ == nullptr; }
  WEFT_HOT Node* front() const noexcept { return first_; }

  WEFT_HOT void clear() noexcept { first_ = nullptr; }

  WEFT_HOT void push_back(Node& node) noexcept {
    node.*Next = nullptr;
    if (Node* first = first_) {
      Node* last = std::exchange(first->*Previous, &node);
      last->*Next = &node;
      node.*Previous = last;
    } else {
      node.*Previous = first_ = &node;
    }
  }

  void push_front(Node& node) noexcept {
    node.*Next = first_;
    node.*Previous = first_ != nullptr ? std::exchange(first_->*Previous, &node) : &node;
    first_ = &node;
  }

  void insert_before(Node& place, Node& node) noexcept {
    if (&place == first_) return push_front(node);
    node.*Next = &place;
    node.*Previous = std::exchange(place.*Previous, &node);
    node.*Previous->*Next = &node;
  }

  WEFT_HOT void remove(Node& node) noexcept {
    if (&node == first_) [[likely]] {
      drop_first(node);
      return;
    }
    Node* after = node.*Next;
    node.*Previous->*Next = after;
    (after != nullptr ? after : first_)->*Previous = node.*Previous;
  }

  /// Gives null if the list is empty.
  WEFT_HOT Node* pop_front() noexcept {
    Node* node = first_;
    if (node != nullptr) drop_first(*node);
    return node;
  }

  struct iterator {
    Node* node;
    Node& operator*() const noexcept { return *node; }
    void operator++() noexcept { node = node->*Next; }
    bool operator==(const iterator&) const = default;
  };
  iterator begin() const noexcept { return {first_}; }
  iterator end() const noexcept { return {nullptr}; }

 private:
  WEFT_HOT void drop_first(Node& node) noexcept {
    Node* after = first_ = node.*Next;
    if (after != nullptr) after->*Previous = node.*Previous;
  }

  Node* first_ = nullptr;
};

}  // namespace weft::detail
