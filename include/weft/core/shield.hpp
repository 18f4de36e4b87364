#pragma once

#include <string>
#include <utility>
#include <weft/core/nursery.hpp>

namespace weft {

namespace detail {

template <class Bound>
class shielded final : public nested<Bound> {
 public:
  static constexpr bool starts_when_cancelled = true;

  explicit shielded(Bound&& work) : nested<Bound>(std::move(work)) {}

  bool start(worker& self) noexcept {
    if (const context* outer = this->children_context(); outer && outer->deadline != never) {
      context_ = *outer;
      context_.deadline = never;
      this->bequeath(&context_);
    }
    return nested<Bound>::start(self);
  }

  bool withdraw(worker& /*self*/) noexcept override { return false; }
  std::string describe() const override { return "shielded work"; }

 private:
  context context_;
};

}  // namespace detail

/// Awaits an operation or work that no outer cancel or deadline reaches, and gives its result. It
/// starts even in a scope that is already cancelled, where the next await throws again.
///
/// The executor's destructor waits for it too, so bound it: `shield(with_timeout(1s, work))`.
template <class... Work>
[[nodiscard("await it")]] auto shield(Work&&... work) {
  return detail::shielded(detail::bind_awaited(std::forward<Work>(work)...));
}

}  // namespace weft
