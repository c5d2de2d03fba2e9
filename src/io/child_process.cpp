#include "io/child_process.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

namespace gemmsmith::io {
namespace {

/// A file without a name. Unlike a pipe it never fills, so a child needs no attention.
class Spool {
 public:
  explicit Spool(std::string_view text = "") : file_(std::tmpfile()) {
    if (!file_ || std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      core::fail(Status::system_error, "cannot write a temporary file");
    }
  }

  [[nodiscard]] int descriptor() const { return ::fileno(file_.get()); }

  [[nodiscard]] std::string text_from(std::size_t start) const {
    std::string text;
    std::array<char, 1 << 14> part{};
    while (true) {
      const ssize_t size =
          ::pread(descriptor(), part.data(), part.size(), static_cast<off_t>(start + text.size()));
      if (size <= 0) return text;
      text.append(part.data(), static_cast<std::size_t>(size));
    }
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

} // namespace

pid_t spawn(std::vector<std::string> command, const SpawnOptions& options) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : options.redirections) {
    if (from) {
      ::posix_spawn_file_actions_adddup2(&actions, *from, to);
    } else {
      ::posix_spawn_file_actions_addopen(&actions, to, "/dev/null", O_RDWR, 0);
    }
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  if (options.blocked_signals) ::posix_spawnattr_setsigmask(&attributes, &*options.blocked_signals);
  const int flags = (options.blocked_signals ? POSIX_SPAWN_SETSIGMASK : 0) |
                    (options.has_own_session ? POSIX_SPAWN_SETSID : 0);
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  pid_t child = 0;
  const int refusal = ::posix_spawnp(&child, command.at(0).c_str(), &actions, &attributes,
                                     arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) {
    core::fail(Status::system_error, "cannot start '{}': {}", core::excerpt(command[0], 200),
               std::generic_category().message(refusal));
  }
  return child;
}

Ending ending_of(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return {.exit_status = WEXITSTATUS(wait_status)};
  return {.exit_status = 128 + WTERMSIG(wait_status), .signal = WTERMSIG(wait_status)};
}

Transcript run_to_end(std::vector<std::string> command, std::string_view input,
                      const Watcher& watch) {
  const Spool in(input), out, errors;
  std::signal(SIGCHLD, SIG_DFL); // if ignored, there would be no status to wait for
  const pid_t child = spawn(std::move(command),
                            {.redirections = {{.from = in.descriptor(), .to = STDIN_FILENO},
                                              {.from = out.descriptor(), .to = STDOUT_FILENO},
                                              {.from = errors.descriptor(), .to = STDERR_FILENO}}});
  Transcript transcript;
  int status = 0;
  for (bool is_running = true; is_running;) {
    const pid_t ended = ::waitpid(child, &status, watch ? WNOHANG : 0);
    is_running = ended == 0 || (ended < 0 && errno == EINTR);
    const std::string news = errors.text_from(transcript.errors.size());
    transcript.errors += news;
    if (!watch) continue;
    try {
      watch(news);
    } catch (...) {
      // There is no waiting for it, since a process that is stuck in a driver may outlast this.
      if (is_running) ::kill(child, SIGKILL);
      throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  transcript.ending = ending_of(status);
  transcript.output = out.text_from(0);
  return transcript;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe").string(); }

} // namespace gemmsmith::io
