#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <system_error>
#include <tuple>
#include <unordered_map>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/sched/scheduler.hpp>
#include <weft/observe/text.hpp>
#include <weft/observe/trace.hpp>

namespace weft::detail {

/// `path` for the first executor that asks, then `path.2` and so on.
WEFT_COLD WEFT_PROCESS_WIDE WEFT_INLINE std::string unused_trace_path(const std::string& path) {
  static std::mutex mutex;
  static std::unordered_map<std::string, unsigned> uses;
  const std::lock_guard lock(mutex);
  const unsigned use = ++uses[path];
  return use == 1 ? path : format("{}.{}", {path, use});
}

WEFT_COLD WEFT_INLINE tracer::tracer(pool& home, const std::string& path)
    : pool_(home),
      origin_(now()),
      path_(unused_trace_path(path)),
      file_(std::fopen(path_.c_str(), "we")),
      tracks_(file_ ? home.workers.size() : 0) {
  if (!file_) throw_errno(errno, "weft: WEFT_TRACE=" + path_);
  for (track& each : tracks_) each.ring.reserve(capacity);
  for (const auto& each : home.workers) {
    each->traced = true;
    // From this turn on, a service that is overdue keeps parents from calling their children.
    each->turns = each->counters.other_turns = tuning::turns_in_descent;
  }
}

WEFT_INLINE void tracer::track::add(const event& made) noexcept {
  if (ring.size() < capacity) ring.emplace_back();
  ring[added++ % capacity] = made;
}

WEFT_INLINE void tracer::picked(worker& self, const task_block* next) noexcept {
  self.serve_at_turn = 0;
  track& own = tracks_[self.index];
  own.slice.end = self.served_at;
  if (own.slice.task != nullptr) own.add(own.slice);
  own.slice.task = next;
  if (next == nullptr) return;
  own.slice = {now(), 0, next, next->location, false, next->group, {}};
  if (const char* name = name_of(*next))
    std::memcpy(own.slice.name.data(), name, ::strnlen(name, own.slice.name.size() - 1));
}

WEFT_INLINE void tracer::waking(worker& self, const task_block& task) noexcept {
  // Another executor's task has no track here.
  if (&task.owner.load(std::memory_order_acquire)->home == &pool_)
    tracks_[self.index].add({now(), 0, &task, {}, true, 0, {}});
}

WEFT_COLD WEFT_INLINE std::string tracer::stamp(nanoseconds time, unsigned worker_index) const {
  return format(R"("pid":1,"tid":{},"ts":{}.{:03})",
                {worker_index + 1, (time - origin_) / microsecond, (time - origin_) % microsecond});
}

WEFT_COLD WEFT_INLINE std::string tracer::labels_of(const event& slice) const {
  const bool has_awaited = slice.place.line() != 0;
  std::string name = slice.name.data();
  if (name.empty()) name = has_awaited ? function_of(slice.place) : "task";
  const std::string from =
      has_awaited ? format("{}:{}", {slice.place.file_name(), slice.place.line()}) : "";
  return format(R"("name":{},"cat":{},"args":{{"from":{})",
                {in_quotes(name), in_quotes(pool_.groups[slice.group].name), in_quotes(from)});
}

WEFT_COLD WEFT_INLINE void tracer::write() {
  struct entry {
    const event* what;
    unsigned worker_index;
  };
  const auto put = [this](const std::string& text) { std::fputs(text.c_str(), file_.get()); };
  put(R"({"displayTimeUnit":"ns","traceEvents":[)"
      "\n"
      R"({"ph":"M","name":"process_name","pid":1,"args":{"name":"weft"}})");

  std::vector<entry> entries;
  nanoseconds whole_since = 0;  // Before this, some worker's events have been overwritten.
  for (unsigned index = 0; index < tracks_.size(); ++index) {
    const track& each = tracks_[index];
    put(
        format(",\n"
               R"({{"ph":"M","name":"thread_name","pid":1,"tid":{},)"
               R"("args":{{"name":"worker {}"}}}})",
               {index + 1, index}));
    for (const event& made : each.ring) entries.push_back({&made, index});
    if (each.added > capacity)
      whole_since = std::max(whole_since, each.ring[each.added % capacity].start);
  }
  std::ranges::sort(entries, {}, [](const entry& each) { return each.what->start; });

  std::map<std::tuple<const void*, unsigned, std::uint8_t, std::string_view>, std::string> labels;
  // An arrow runs from a wake to the next slice of the task that it woke.
  std::unordered_map<const task_block*, entry> wakes;
  std::size_t arrows = 0;
  for (const entry& each : entries) {
    const event& made = *each.what;
    if (made.is_wake) {
      if (made.start >= whole_since) wakes[made.task] = each;
      continue;
    }
    std::string& label =
        labels[{made.place.function_name(), made.place.line(), made.group, made.name.data()}];
    if (label.empty()) label = labels_of(made);
    const nanoseconds length = made.end - made.start;
    put(
        format(",\n"
               R"({{"ph":"X",{},"task":"{}"}},{},"dur":{}.{:03}}})",
               {label, made.task, stamp(made.start, each.worker_index), length / microsecond,
                length % microsecond}));
    if (const auto woken = wakes.extract(made.task)) {
      const entry& cause = woken.mapped();
      put(
          format(",\n"
                 R"({{"ph":"s","name":"wake","cat":"wake","id":{0},{1}}},)"
                 "\n"
                 R"({{"ph":"f","bp":"e","name":"wake","cat":"wake","id":{0},{2}}})",
                 {++arrows, stamp(cause.what->start, cause.worker_index),
                  stamp(made.start, each.worker_index)}));
    }
  }
  put("\n]}\n");
  if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0)
    throw_errno(errno, "writing the trace " + path_);
}

}  // namespace weft::detail
