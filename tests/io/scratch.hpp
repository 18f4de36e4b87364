// Files and a process for one test.

#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/config.hpp>

#include "support/test.hpp"

namespace weft_test {

/// A new directory, which is removed with all that is in it.
class scratch_directory : weft::detail::immovable {
 public:
  scratch_directory() {
    weft::detail::checked(::mkdtemp(path_.data()) != nullptr ? 0 : -1, "mkdtemp");
  }
  ~scratch_directory() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "weft-XXXXXX";
};

inline std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Runs `body` in a new process, which has no children, and checks that its EXPECTs hold.
inline void in_scratch_process(const std::function<void()>& body) {
  const child_result child = run_in_child(body);
  INFO(child.errors);
  CHECK(child.succeeded());
}

}  // namespace weft_test
