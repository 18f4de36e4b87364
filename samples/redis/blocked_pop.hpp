#pragma once

// A push only tells the first client in line, which then pops for itself. So an element stays in
// its list until somebody is ready to send it, and a timeout, a hang-up or a cancel has nothing to
// undo. A client that leaves the line tells the next.

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <weft/weft.hpp>

#include "database.hpp"
#include "request_parser.hpp"

namespace redis {

/// A BLPOP's place in the line for each of its keys, and then the element that it took.
class blocked_pop {
 public:
  blocked_pop(database& data, request keys) : data_(data), keys_(keys) {
    const std::lock_guard held(data_.lock);
    for (const std::string_view key : keys_) data_.blocked[std::string(key)].push_back(&turn);
  }

  /// An element that was taken but not `delivered` goes back to the head of its list.
  ~blocked_pop() {
    const std::lock_guard held(data_.lock);
    leave_lines();
    if (!element_) return;
    keyspace::value* found = data_.keys.find(source_);
    list* elements = found != nullptr ? std::get_if<list>(found) : &data_.keys.add<list>(source_);
    if (elements != nullptr) elements->push_front(std::move(*element_));  // Or SET replaced it.
    data_.offer(source_);
  }

  /// Takes an element and appends the reply, if there is one for this client.
  bool try_take(std::string& out) {
    const std::lock_guard held(data_.lock);
    turn.reset();
    for (const std::string_view key : keys_) {
      if (data_.blocked.find(key)->second.front() != &turn) continue;
      element_ = data_.keys.pop(key);
      if (!element_) continue;
      source_ = key;
      leave_lines();
      reply::array(out, 2, key, *element_);
      return true;
    }
    return false;
  }

  void delivered() { element_.reset(); }

  /// Set when `try_take` is worth another call.
  weft::event turn;

 private:
  void leave_lines() {
    for (const std::string_view key : std::exchange(keys_, {})) {
      remove_member(data_.blocked, key, &turn);
      data_.offer(key);
    }
  }

  database& data_;
  request keys_;
  std::string_view source_;
  std::optional<std::string> element_;
};

}  // namespace redis
