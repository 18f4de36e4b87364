#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <weft/core/nursery.hpp>

namespace weft {

namespace detail {

/// A chain holds each key once. Otherwise tasks that each set a key and spawn their successor would
/// keep every value there has ever been.
struct local_binding final : local_value {
  std::shared_ptr<const void> value;

  using chain = std::shared_ptr<const local_value>;

  static chain link(const void* key, std::shared_ptr<const void> value, chain outer) {
    auto made = std::make_shared<local_binding>();
    made->key = key;
    made->value = std::move(value);
    made->outer = std::move(outer);
    return made;
  }

  static const local_binding* find(const local_value* first, const void* key) noexcept {
    while (first != nullptr && first->key != key) first = first->outer.get();
    return static_cast<const local_binding*>(first);
  }

  /// Shares what follows `key` in the chain, and copies the links before it.
  static chain without(const local_value* first, const void* key) {
    const local_binding* hidden = find(first, key);
    if (hidden == nullptr) return first != nullptr ? first->shared_from_this() : nullptr;
    chain rest = hidden->outer;
    for (; first != hidden; first = first->outer.get())
      rest = link(first->key, static_cast<const local_binding*>(first)->value, std::move(rest));
    return rest;
  }
};

template <class Bound>
class with_local final : public nested<Bound> {
 public:
  with_local(const void* key, std::shared_ptr<const void> value, Bound&& work)
      : nested<Bound>(std::move(work)), key_(key), value_(std::move(value)) {}

  bool start(worker& self) {
    if (const context* outer = this->children_context()) context_ = *outer;
    locals_ =
        local_binding::link(key_, std::move(value_), local_binding::without(context_.locals, key_));
    context_.locals = locals_.get();
    this->bequeath(&context_);
    return nested<Bound>::start(self);
  }

 private:
  const void* key_;
  std::shared_ptr<const void> value_;
  local_binding::chain locals_;
  context context_;
};

}  // namespace detail

/// A key to a value that belongs to a task, such as a request's id. Children inherit the value, and
/// so do spawned tasks, which keep it alive. The key must outlive them: make it a global.
template <class T>
class task_local : detail::immovable {
  static_assert(std::is_object_v<T>, "weft: a task-local value must be an object");

 public:
  constexpr task_local() noexcept {}  // NOLINT(modernize-use-equals-default): may be const.

  /// Runs work with the key set to `value`, and gives its result. Cancelling it cancels the work
  /// and waits.
  template <class Value = T, class... Work>
  [[nodiscard("await it")]] auto with(Value&& value, Work&&... work) const {
    using namespace detail;
    refuse_unsafe_temporaries<Value>();
    return with_local<bound_t<Work...>>(
        this, std::make_shared<const T>(unwrap(std::forward<Value>(value))),
        bind_awaited(std::forward<Work>(work)...));
  }

  /// The calling task's value, which lasts as long as the work that it was set for. Null if it has
  /// none, and on a plain thread, as in `blocking`.
  const T* get() const noexcept {
    const detail::task_block* task = detail::current_task();
    if (task == nullptr || task->inherited == nullptr) return nullptr;
    const auto* found = detail::local_binding::find(task->inherited->locals, this);
    return found != nullptr ? static_cast<const T*>(found->value.get()) : nullptr;
  }
};

}  // namespace weft
