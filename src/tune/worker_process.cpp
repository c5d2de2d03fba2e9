#include "tune/worker_process.hpp"

#include "core/error.hpp"
#include "io/child_process.hpp"
#include "tune/interrupt.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>
#include <thread>

namespace gemmsmith::tune {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int descriptor_in_child = 3;
/// How often a wait looks up, for an interrupt, the time, or a child that has gone.
constexpr auto tick = 50ms;
/// A process that is stuck in a driver may outlast SIGKILL.
constexpr auto time_to_die = 5s;

class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Lines in both directions through a socket.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  [[nodiscard]] bool is_open() const { return is_open_; }

  void post(const std::string& line) {
    if (line.find('\n') != std::string::npos) core::refuse("a worker's message must be one line");
    unsent_.append(line).push_back('\n');
  }

  /// Waits a tick at most, moves what bytes it can, and returns a line if one is complete.
  std::optional<std::string> pump() {
    if (lines_ == 0) {
      pollfd watch{.fd = socket_, .events = POLLIN, .revents = 0};
      if (!unsent_.empty()) watch.events |= POLLOUT;
      ::poll(&watch, 1, static_cast<int>(tick.count()));
      send();
      receive();
    }
    if (lines_ == 0) return std::nullopt;
    --lines_;
    std::string line = received_.substr(0, received_.find('\n'));
    received_.erase(0, line.size() + 1);
    return line;
  }

 private:
  void send() {
    if (unsent_.empty()) return;
    const ssize_t size =
        ::send(socket_, unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size > 0) unsent_.erase(0, static_cast<std::size_t>(size));
  }

  void receive() {
    std::array<char, 1 << 14> part{};
    const ssize_t size = ::recv(socket_, part.data(), part.size(), MSG_DONTWAIT);
    is_open_ = size > 0 || (size < 0 && errno == EAGAIN);
    if (size <= 0) return;
    lines_ += std::count(part.begin(), part.begin() + size, '\n');
    received_.append(part.begin(), part.begin() + size);
  }

  int socket_;
  bool is_open_ = true;
  std::string unsent_, received_;
  std::ptrdiff_t lines_ = 0; ///< complete, in `received_`
};

pid_t spawn(const std::vector<std::string>& command, const Socket& socket) {
  return io::spawn(command,
                   {.redirections = {{.from = socket.descriptor(), .to = descriptor_in_child},
                                     {.from = std::nullopt, .to = STDIN_FILENO},
                                     {.from = STDERR_FILENO, .to = STDOUT_FILENO}},
                    // A terminal may stop a mere background group that prints.
                    .has_own_session = true});
}

/// PR_SET_PDEATHSIG would follow the thread that started this process, not the whole parent.
void die_with_parent() {
  pollfd hang_up{.fd = descriptor_in_child, .events = 0, .revents = 0};
  while (::poll(&hang_up, 1, -1) <= 0) {
  }
  ::kill(-::getpid(), SIGKILL);
  ::_exit(1);
}

} // namespace

class WorkerProcess::Child {
 public:
  static std::unique_ptr<Child> start(const std::vector<std::string>& command) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      core::fail(Status::system_error, "cannot start a worker: {}",
                 std::generic_category().message(errno));
    }
    return std::make_unique<Child>(command, ends[0], Socket(ends[1]));
  }

  Child(const std::vector<std::string>& command, int near_end, const Socket& far_end)
      : socket_(near_end), channel_(near_end), id_(spawn(command, far_end)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill();
    ::waitpid(id_, nullptr, WNOHANG);
  }

  /// How it ended, if it has. It is left to be reaped, so that its number stays its own.
  [[nodiscard]] std::optional<std::string> ending() const {
    siginfo_t info{};
    const int options = WEXITED | WNOHANG | WNOWAIT;
    if (::waitid(P_PID, static_cast<id_t>(id_), &info, options) != 0) return "it ended";
    if (info.si_pid == 0) return std::nullopt;
    return fmt::format("it ended {} {}", info.si_code == CLD_EXITED ? "with status" : "by signal",
                       info.si_status);
  }

  Reply ask(const std::string& line, Seconds limit) {
    channel_.post(line);
    for (Seconds waited{}; waited <= limit;) {
      throw_if_interrupted();
      const auto before = Clock::now();
      // What the child started may hold its socket open. Without them, the channel closes.
      if (ending()) kill();
      if (auto answer = channel_.pump()) return {.text = std::move(*answer)};
      if (!channel_.is_open()) {
        kill();
        return {.kind = Reply::Kind::crashed, .text = ending().value_or("it hung up")};
      }
      // A longer gap means that this process was suspended, which is not the child's fault.
      const Seconds gap = Clock::now() - before;
      if (gap < 10 * tick) waited += gap;
    }
    return {.kind = Reply::Kind::hung,
            .text = fmt::format("it gave no answer in {:.3g} s", limit.count())};
  }

 private:
  /// The whole group, since a driver may have started a linker.
  void kill() {
    if (std::exchange(is_killed_, true)) return;
    ::kill(-id_, SIGKILL);
    const auto deadline = Clock::now() + time_to_die;
    while (!ending() && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
  }

  Socket socket_;
  Channel channel_;
  pid_t id_;
  bool is_killed_ = false;
};

WorkerProcess::WorkerProcess(std::vector<std::string> command) : command_(std::move(command)) {
  if (command_.empty()) core::refuse("a worker needs a program to run");
}

WorkerProcess::~WorkerProcess() = default;

WorkerProcess::Reply WorkerProcess::ask(const std::string& line, Seconds limit) {
  // Only a child that answers is kept.
  std::unique_ptr<Child> child = std::move(child_);
  throw_if_interrupted();
  // A death between two questions is not the fault of the second.
  if (!child || child->ending()) child = Child::start(command_);
  Reply reply = child->ask(line, limit);
  if (reply.kind == Reply::Kind::answered) child_ = std::move(child);
  return reply;
}

void WorkerProcess::stop() { child_.reset(); }

void answer_parent(const std::function<std::string(const std::string&)>& answer) {
  struct stat status{};
  if (::fstat(descriptor_in_child, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    core::refuse("a worker is started by the tuner, not by hand");
  }
  ::fcntl(descriptor_in_child, F_SETFD, FD_CLOEXEC);
  std::thread(die_with_parent).detach();

  Channel channel(descriptor_in_child);
  while (channel.is_open()) {
    if (const auto question = channel.pump()) channel.post(answer(*question));
  }
}

} // namespace gemmsmith::tune
