// The protocol of perf/README.md, for every program here that is written in C++.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace perf {

/// Ends the program with an error unless `holds`. `what` says what was expected.
inline void check(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "check failed: %.*s\n", static_cast<int>(what.size()), what.data());
  std::_Exit(1);
}

/// The command line: a workload's name, then `key=value` pairs. Asking for a missing key is fatal.
class arguments {
 public:
  arguments(int count, char** words) {
    check(count >= 2, "usage: program workload [key=value]...");
    workload_ = words[1];
    for (const std::string& pair : std::vector<std::string>(words + 2, words + count)) {
      const std::size_t equals = pair.find('=');
      check(equals != std::string::npos, "arguments have the form key=value");
      values_[pair.substr(0, equals)] = pair.substr(equals + 1);
    }
  }

  [[nodiscard]] const std::string& workload() const { return workload_; }

  [[nodiscard]] bool has(const char* key) const { return values_.contains(key); }

  [[nodiscard]] std::string text(const char* key) const {
    const auto found = values_.find(key);
    check(found != values_.end(), std::string("a value is given for ") + key);
    return found->second;
  }

  [[nodiscard]] std::size_t number(const char* key) const { return std::stoull(text(key)); }

 private:
  std::string workload_;
  std::map<std::string, std::string> values_;
};

using figures = std::map<std::string, double>;

/// Prints one line of figures.
inline void report(const figures& line) {
  const char* separator = "";
  for (const auto& [name, value] : line) {
    std::printf("%s%s=%.10g", separator, name.c_str(), value);
    separator = " ";
  }
  std::printf("\n");
  std::fflush(stdout);
}

/// Prints the distribution of `samples`, which are in nanoseconds.
inline void report_distribution(std::vector<std::int64_t> samples) {
  check(!samples.empty(), "at least one sample");
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const auto last = static_cast<double>(samples.size() - 1);
    return static_cast<double>(samples[static_cast<std::size_t>(std::lround(share * last))]);
  };
  report({{"p50_ns", quantile(0.5)},
          {"p90_ns", quantile(0.9)},
          {"p99_ns", quantile(0.99)},
          {"p999_ns", quantile(0.999)},
          {"max_ns", quantile(1)}});
}

using workload_table = std::map<std::string, std::function<void(const arguments&)>>;

/// The body of `main`: runs the workload that the command line names.
inline int dispatch(int count, char** words, const workload_table& workloads) {
  const arguments given(count, words);
  if (const auto found = workloads.find(given.workload()); found != workloads.end())
    found->second(given);
  else
    std::puts("unsupported");
  return 0;
}

}  // namespace perf
