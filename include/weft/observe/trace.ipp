#pragma once

#include <algorithm>
#include <cstring>
#include <mutex>
#include <system_error>
#include <weft/detail/base/check.hpp>
#include <weft/detail/base/format.hpp>
#include <weft/detail/sched/scheduler.hpp>
#include <weft/observe/numbering.hpp>
#include <weft/observe/text.hpp>
#include <weft/observe/trace.hpp>

namespace weft::detail {

/// `path` for the first executor that asks, then `path.2` and so on.
WEFT_COLD WEFT_PROCESS_WIDE WEFT_INLINE std::string unused_trace_path(const std::string& path) {
  static std::mutex mutex;
  static numbering paths;
  static std::vector<std::size_t> uses;
  const std::lock_guard lock(mutex);
  const std::size_t number = paths.add(path);
  if (number == uses.size()) uses.push_back(0);
  const std::size_t use = ++uses[number];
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
  const char* name = name_of(*next);
  if (name == nullptr) return;
  std::size_t length = ::strnlen(name, own.slice.name.size() - 1);
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;  // Cut between UTF-8 characters.
  std::memcpy(own.slice.name.data(), name, length);
}

WEFT_INLINE void tracer::waking(worker& self, const task_block& task) noexcept {
  // Another executor's task has no track here.
  if (&task.owner.load(std::memory_order_acquire)->home == &pool_)
    tracks_[self.index].add({now(), 0, &task, {}, true, 0, {}});
}

WEFT_COLD WEFT_INLINE std::string tracer::stamp(nanoseconds time, std::size_t worker_index) const {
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
  const auto put = [this](const std::string& text) { std::fputs(text.c_str(), file_.get()); };
  put(R"({"displayTimeUnit":"ns","traceEvents":[)"
      "\n"
      R"({"ph":"M","name":"process_name","pid":1,"args":{"name":"weft"}})");

  std::vector<ranked> order;    // Numbered by track, and then by place in the ring.
  nanoseconds whole_since = 0;  // Before this, some worker's events have been overwritten.
  for (unsigned index = 0; index < tracks_.size(); ++index) {
    const track& each = tracks_[index];
    put(
        format(",\n"
               R"({{"ph":"M","name":"thread_name","pid":1,"tid":{},)"
               R"("args":{{"name":"worker {}"}}}})",
               {index + 1, index}));
    std::size_t number = index * capacity;
    for (const event& made : each.ring) order.push_back({made.start, number++});
    if (each.added > capacity)
      whole_since = std::max(whole_since, each.ring[each.added % capacity].start);
  }
  sort_ranked(order);
  const auto event_at = [this](std::size_t number) -> const event& {
    return tracks_[number / capacity].ring[number % capacity];
  };

  numbering places;
  std::vector<std::string> labels;  // By place.
  // An arrow runs from a wake to the next slice of the task that it woke.
  numbering tasks;
  std::vector<std::size_t> wakes;  // By task: a wake that no slice has followed yet.
  std::size_t arrows = 0;
  for (const ranked& each : order) {
    const event& made = event_at(each.number);
    const std::size_t task = tasks.add(key_of(made.task));
    if (task == wakes.size()) wakes.push_back(numbering::none);
    if (made.is_wake) {
      if (made.start >= whole_since) wakes[task] = each.number;
      continue;
    }
    const std::size_t place =
        places.add(key_of(made.place.function_name(), made.place.line(), made.group, made.name));
    if (place == labels.size()) labels.push_back(labels_of(made));
    const std::string start = stamp(made.start, each.number / capacity);
    const nanoseconds length = made.end - made.start;
    put(
        format(",\n"
               R"({{"ph":"X",{},"task":"{}"}},{},"dur":{}.{:03}}})",
               {labels[place], made.task, start, length / microsecond, length % microsecond}));
    if (const std::size_t cause = std::exchange(wakes[task], numbering::none);
        cause != numbering::none) {
      put(
          format(",\n"
                 R"({{"ph":"s","name":"wake","cat":"wake","id":{0},{1}}},)"
                 "\n"
                 R"({{"ph":"f","bp":"e","name":"wake","cat":"wake","id":{0},{2}}})",
                 {++arrows, stamp(event_at(cause).start, cause / capacity), start}));
    }
  }
  put("\n]}\n");
  if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0)
    throw_errno(errno, "writing the trace " + path_);
}

}  // namespace weft::detail
