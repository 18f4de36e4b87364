#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <new>
#include <stdexcept>
#include <unordered_map>
#include <weft/detail/base/check.hpp>
#include <weft/detail/os/unique_fd.hpp>
#include <weft/io/process.hpp>

namespace weft {

namespace detail {

/// What `posix_spawn` does in the child before the program starts.
class spawn_plan : immovable {
 public:
  spawn_plan() noexcept {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigaddset(&signals, SIGPIPE);  // Servers ignore it, and filters rely on it.
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~spawn_plan() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  /// These give 0 or an error number. `parent_end` gets the other end of a pipe.
  int connect(int target, stdio how, pipe_stream& parent_end, const std::string& program) {
    if (how == stdio::inherit) return 0;
    if (how == stdio::null)
      return ::posix_spawn_file_actions_addopen(&actions_, target, "/dev/null", O_RDWR, 0);
    if (how == stdio::output)
      return ::posix_spawn_file_actions_adddup2(&actions_, STDOUT_FILENO, target);

    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) < 0) return errno;
    if (target != STDIN_FILENO) std::swap(ends[0], ends[1]);
    const unique_fd theirs(ends[0]);
    unique_fd ours(ends[1]);
    // If this process has closed a standard stream, the pipe may have taken its number.
    unique_fd& lifted = child_ends_[target];
    lifted = unique_fd(::fcntl(theirs.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!lifted || ::fcntl(ours.get(), F_SETFL, O_NONBLOCK) < 0) return errno;
    constexpr const char* names[] = {"the input of ", "the output of ", "the errors of "};
    std::string label = names[target] + program;
    parent_end = pipe_stream(descriptor_handle::make(kernel_calls(), ours.release(),
                                                     transport::polled, std::move(label)));
    return ::posix_spawn_file_actions_adddup2(&actions_, lifted.get(), target);
  }

  int launch(pid_t& id, const std::vector<std::string>& words, const std::string& directory,
             const std::vector<std::string>& environment) {
    int error = ::posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1);
    if (error == 0 && !directory.empty())
      error = ::posix_spawn_file_actions_addchdir_np(&actions_, directory.c_str());
    if (error != 0) return error;
    return ::posix_spawnp(&id, words.front().c_str(), &actions_, &attributes_,
                          pointers_to(words).data(), pointers_to(environment).data());
  }

 private:
  static std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    for (std::size_t index = 0; index < strings.size(); ++index)
      pointers[index] = const_cast<char*>(strings[index].c_str());
    return pointers;
  }

  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
  unique_fd child_ends_[3]{unique_fd(), unique_fd(), unique_fd()};
};

WEFT_INLINE void require_of_command(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string("weft: process::spawn: ") + rule);
}

WEFT_INLINE std::vector<std::string> environment_for(const process_options& options) {
  const auto name_in = [](std::string_view entry) {
    return std::string(entry.substr(0, entry.find('=') + 1));
  };
  std::unordered_map<std::string, std::size_t> mentions;
  for (const std::string& entry : options.environment) {
    const std::string name = name_in(entry);
    require_of_command(name.size() > 1, "an environment entry must be NAME=value");
    ++mentions[name];
  }
  std::vector<std::string> all;
  if (options.inherit_environment && environ != nullptr)
    for (char** entry = environ; *entry != nullptr; ++entry)
      if (!mentions.contains(name_in(*entry))) all.emplace_back(*entry);
  for (const std::string& entry : options.environment)
    if (--mentions[name_in(entry)] == 0) all.push_back(entry);  // The last mention counts.
  return all;
}

}  // namespace detail

WEFT_INLINE process::spawn_operation::spawn_operation(command&& line,
                                                      const process_options& options)
    : line_(std::move(line)),
      streams_{options.input, options.output, options.errors},
      directory_(options.directory),
      environment_(detail::environment_for(options)) {
  using detail::require_of_command;
  detail::current_calls().require_kernel("process::spawn");
  const auto require_sound = [](const std::string& text) {
    require_of_command(file_path(text).is_valid(), "a string holds a null character");
  };
  require_of_command(!line_.words().empty(), "the command is empty");
  for (const std::string& word : line_.words()) require_sound(word);
  for (const std::string& entry : environment_) require_sound(entry);
  require_sound(directory_);
  require_of_command(options.input != stdio::output && options.output != stdio::output,
                     "only errors can be stdio::output");
}

WEFT_INLINE std::string process::spawn_operation::describe() const {
  return "start \"" + line_.words().front() + (directory_.empty() ? "\"" : "\" in " + directory_);
}

/// The child inherits this thread's CPUs, which is one reason not to run it on a worker.
WEFT_INLINE int process::spawn_operation::call() {
  const std::string& program = line_.words().front();
  pid_t id = 0;
  {
    detail::spawn_plan plan;
    int error = plan.connect(STDIN_FILENO, streams_[0], made_.input, program);
    if (error == 0) error = plan.connect(STDOUT_FILENO, streams_[1], made_.output, program);
    if (error == 0) error = plan.connect(STDERR_FILENO, streams_[2], made_.errors, program);
    if (error == 0) error = plan.launch(id, line_.words(), directory_, environment_);
    if (error != 0) return error;
  }
  return made_.child_.adopt(id, program);
}

WEFT_INLINE process::spawn_operation process::spawn(command line, const process_options& options) {
  return {std::move(line), options};
}

WEFT_INLINE void process::kill(int signal) {
  const detail::child_state& child = *child_;
  if (const int error = child.send_signal(signal))
    detail::throw_errno(error, "send a signal to " + child.name());
}

}  // namespace weft
