#pragma once

#include <iterator>
#include <string>
#include <type_traits>
#include <vector>
#include <weft/detail/base/format.hpp>
#include <weft/observe/stats.hpp>
#include <weft/observe/text.hpp>

namespace weft {

namespace detail {

/// Writes metrics that have one series for each of `rows`.
template <class Row>
struct metric_table {
  template <class Value, class Base>
  void counter(const char* name, Value Base::* field, const char* help) {
    write(name + std::string("_total"), "counter", field, help);
  }

  template <class Value, class Base>
  void gauge(const char* name, Value Base::* field, const char* help) {
    write(name, "gauge", field, help);
  }

  void add_activity() {
    counter("tasks_spawned", &Row::tasks_spawned, "Tasks spawned.");
    counter("yields", &Row::yields, "Yields that tasks asked for.");
    counter("forced_yields", &Row::forced_yields, "Yields after a spent budget or time slice.");
    counter("busy_seconds", &Row::busy_time, "Time spent running tasks.");
    gauge("queue_depth", &Row::queue_depth, "Tasks that are ready to run.");
    write("scheduling_delay_seconds", "histogram", &Row::scheduling_delay,
          "Sampled time that a ready task waits for its turn.");
    write("slice_seconds", "histogram", &Row::slice_length, "Sampled time that a task runs.");
  }

  template <class Value, class Base>
  void write(const std::string& stem, const char* type, Value Base::* field, const char* help) {
    const std::string name = prefix + stem;
    text += format("# HELP {0} {1}\n# TYPE {0} {2}\n", {name, help, type});
    for (std::size_t row = 0; row < labels.size(); ++row)
      series(name, labels[row], rows[row].*field);
  }

  void series(const std::string& name, const std::string& label, double value) {
    text += format("{}{} {}\n", {name, label.empty() ? "" : '{' + label + '}', value});
  }
  void series(const std::string& name, const std::string& label, std::uint64_t value) {
    series(name, label, static_cast<double>(value));
  }
  void series(const std::string& name, const std::string& label, std::chrono::nanoseconds value) {
    series(name, label, std::chrono::duration<double>(value).count());
  }
  void series(const std::string& name, const std::string& label, const histogram& value) {
    std::uint64_t below = 0;
    for (std::size_t bucket = 0; bucket < value.buckets.size(); ++bucket) {
      const std::string bound =
          bucket < histogram::bounds.size()
              ? format("{}", {static_cast<double>(histogram::bounds[bucket]) / second})
              : "+Inf";
      below += value.buckets[bucket];
      series(name + "_bucket", format("{},le=\"{}\"", {label, bound}), below);
    }
    series(name + "_sum", label, value.sum);
    series(name + "_count", label, value.count);
  }

  std::string& text;
  const char* prefix;
  const Row* rows;
  std::vector<std::string> labels;
};

}  // namespace detail

WEFT_COLD WEFT_INLINE std::string to_prometheus(const executor_stats& stats) {
  std::string text;
  detail::metric_table<executor_stats> all{text, "weft_", &stats, {""}};
  all.counter("tasks_spawned", &executor_stats::tasks_spawned, "Tasks spawned.");
  all.gauge("tasks_alive", &executor_stats::tasks_alive, "Tasks that have not ended.");
  all.counter("timeouts_fired", &executor_stats::timeouts_fired, "Timeouts that fired.");
  all.gauge("blocking_calls", &executor_stats::blocking_calls, "Blocking calls not yet over.");

  detail::metric_table<worker_stats> workers{text, "weft_worker_", stats.workers.data(), {}};
  for (const worker_stats& each : stats.workers)
    workers.labels.push_back(detail::format("worker=\"{}\"", {each.index}));
  workers.add_activity();
  workers.counter("tasks_finished", &worker_stats::tasks_finished, "Tasks that ended.");
  workers.counter("steal_attempts", &worker_stats::steal_attempts, "Attempts to steal.");
  workers.counter("steals", &worker_stats::steals, "Batches of tasks stolen.");
  workers.counter("tasks_received", &worker_stats::tasks_received, "Tasks from other workers.");
  workers.counter("rescues", &worker_stats::rescues, "Times its tasks were moved as overdue.");
  workers.counter("seizures", &worker_stats::seizures, "Interruptions for a steal or a rescue.");
  workers.counter("sleeps", &worker_stats::sleeps, "Sleeps for want of work.");
  workers.counter("stalls", &worker_stats::stalls, "Tasks that passed the stall threshold.");
  workers.counter("timers_fired", &worker_stats::timers_fired, "Sleeps and timeouts that fired.");
  workers.counter("io_submitted", &worker_stats::io_submitted, "I/O requests submitted.");
  workers.counter("io_completed", &worker_stats::io_completed, "I/O requests completed.");

  detail::metric_table<group_stats> groups{text, "weft_group_", stats.groups.data(), {}};
  for (const group_stats& each : stats.groups)
    groups.labels.push_back("group=" + detail::in_quotes(each.name));
  groups.add_activity();
  groups.gauge("tasks_alive", &group_stats::tasks_alive, "Tasks that have not ended.");
  groups.counter("timeouts_fired", &group_stats::timeouts_fired, "Timeouts that fired.");
  groups.gauge("weight", &group_stats::weight, "Its claim on CPU time.");
  return text;
}

}  // namespace weft
