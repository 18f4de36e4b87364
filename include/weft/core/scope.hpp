#pragma once

#include <cerrno>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <weft/core/join_handle.hpp>
#include <weft/core/nursery.hpp>

namespace weft {

/// What the body and the children of a scope inherit.
struct scope_options {
  std::string_view name{};  ///< For dumps and reports. It is copied.
  weft::group group{};
};

/// The tasks of one `with_scope`. Its functions may be called from any of them, and from any thread
/// that the scope outlives.
class scope : detail::immovable {
 public:
  /// Starts a child. Its handle may be dropped: the scope waits for it, and gets its exception.
  template <detail::not_options Work, class... Args>
  WEFT_HOT auto spawn(Work&& work, Args&&... args) {
    return start(nullptr, detail::bind_work(std::forward<Work>(work), std::forward<Args>(args)...));
  }

  template <class... Work>
  auto spawn(const spawn_options& options, Work&&... work) {
    return start(&options, detail::bind_work(std::forward<Work>(work)...));
  }

  /// Cancels the body and all children, present and future. The scope then ends normally.
  void cancel() noexcept {
    cancelled_.store(true, std::memory_order_relaxed);
    members_.cancel(detail::current_worker());
  }

  /// Makes an object that outlives all children. Such objects die in reverse order.
  template <class T, class... Args>
  T& make(Args&&... args) {
    auto* made = new holder<T>(std::forward<Args>(args)...);
    made->older = possessions_.exchange(made, std::memory_order_relaxed);
    return made->value;
  }

  /// For the library.
  scope(detail::pool& home, detail::family& members, const detail::task_block& body) noexcept
      : home_(home), members_(members), body_(body) {}
  ~scope() {
    for (possession* each = possessions_.load(std::memory_order_relaxed); each != nullptr;)
      delete std::exchange(each, each->older);
  }
  bool was_cancelled() const noexcept { return cancelled_.load(std::memory_order_relaxed); }

 private:
  struct possession {
    virtual ~possession() = default;
    possession* older = nullptr;
  };

  template <class T>
  struct holder final : possession {
    template <class... Args>
    explicit holder(Args&&... args) : value(std::forward<Args>(args)...) {}
    T value;
  };

  template <class Bound>
  WEFT_HOT auto start(const spawn_options* options, Bound&& work) {
    return detail::spawn_into<false>(detail::current_worker(), home_, members_, &body_, options,
                                     std::forward<Bound>(work));
  }

  detail::pool& home_;
  detail::family& members_;
  const detail::task_block& body_;  // Children inherit what is constant in it. It outlives them.
  std::atomic<possession*> possessions_{nullptr};
  std::atomic<bool> cancelled_{false};
};

namespace detail {

/// Calls a scope's body. The callable lives as long as the scope, as children may use its captures.
template <class Body>
struct scope_body {
  Body* body;
  slot<scope>* tasks;
  auto operator()() const { return to_task(take_over(std::invoke(*body, **tasks))); }
};

template <class Body>
class scope_operation final : public nursery {
  using value_type = result_of<scope_body<Body>>;

 public:
  template <class Given>
  scope_operation(const scope_options& options, Given&& body)
      : name_(options.name), group_(options.group), body_(std::forward<Given>(body)) {}

  bool start(worker& self) {
    if (group_) check_group(self);
    open(self);
    task_block& body = child_.emplace(scope_body<Body>{&body_, &scope_});
    scope_.emplace(self.home, *children_, body);
    adopt(self, body);
    if (!name_.empty()) {
      named_ = body.inherited != nullptr ? *body.inherited : context{};
      named_.name = name_.c_str();
      body.inherited = &named_;
    }
    if (group_ && group_.record().id != body.group) {
      body.group = group_.record().id;
      const bool stays = self.home.groups[body.group].allows(self);
      send_to(self, body, stays ? self : self.home.place(body.group));
    } else {
      run_next(self, body);
    }
    return false;
  }

  bool withdraw(worker& self) noexcept override {
    interrupted_ = true;
    return nursery::withdraw(self);
  }

  std::string describe() const override { return "its scope"; }

  std::int16_t outcome() noexcept {
    const std::int16_t ended = nursery::outcome();
    if (ended == 0 || interrupted_) return ended;
    if (child_->end == task_block::ending::normal) return 0;  // Only children were cancelled.
    if (!scope_->was_cancelled()) return ended;
    return std::is_void_v<value_type> ? 0 : ECANCELED;
  }

  value_type value() {
    scope_.reset();
    rethrow();
    return child_->take();
  }

 private:
  void check_group(const worker& self) const {
    if (group_.record().home != &self.home) misuse("this group belongs to another executor");
    if (!task->mobile) self.home.pin_to(self.index, group_.record().id);
  }

  std::string name_;
  group group_;
  context named_;
  bool interrupted_ = false;
  Body body_;
  slot<child<scope_body<Body>>> child_;
  slot<scope> scope_;
};

}  // namespace detail

/// Calls `body(scope&)`, a task, and ends when it and all its `spawn`ed children have, with the
/// body's result. The first exception cancels the rest and is rethrown. Cancelling it cancels all
/// of them and waits. If `scope::cancel` stops a body that was to give a value, it fails with
/// `std::errc::operation_canceled`.
///
/// The body's locals die before the children do: lend them only what is declared outside, or what
/// `scope::make` gives.
template <class Body>
[[nodiscard("await it")]] auto with_scope(const scope_options& options, Body&& body) {
  detail::refuse_unsafe_temporaries<Body>();
  using plain = detail::unwrapped_t<Body>;
  static_assert(std::is_invocable_v<plain&, scope&>,
                "weft: a scope's body takes a weft::scope& and returns a task");
  if constexpr (std::is_invocable_v<plain&, scope&>) {
    return detail::scope_operation<plain>(options, detail::unwrap(std::forward<Body>(body)));
  } else {
    return task<>();
  }
}

template <class Body>
[[nodiscard("await it")]] auto with_scope(Body&& body) {
  return with_scope({}, std::forward<Body>(body));
}

}  // namespace weft
