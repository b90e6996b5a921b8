#include "support/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>
#include <utility>

#include "support/fork.hpp"
#include "support/interrupt.hpp"
#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::detail {
namespace {

[[noreturn]] void throw_errno(int code) { throw std::system_error(code, std::generic_category()); }

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw_errno(errno);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

/// Sockets and not pipes, because only a socket can be written without risk of SIGPIPE.
struct Channel {
  Descriptor ours;
  Descriptor theirs;
};

Channel open_channel() {
  std::array<int, 2> ends{};
  if (!open_socket_pair(ends)) throw_errno(errno);
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  // If the host has closed a standard descriptor, the child's end must not take its number.
  return {std::move(ours), Descriptor(fcntl(theirs.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1))};
}

pid_t spawn(const std::filesystem::path& program, int input_and_output, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_and_output, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, input_and_output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::string name = program.string();
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawn(&child, name.c_str(), &actions, &attributes, arguments.data(), environment());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw_errno(error);
  return child;
}

bool should_retry() { return errno == EINTR || errno == EAGAIN; }

void send_some(pollfd& channel, std::string_view& input) {
  const ssize_t sent = send(channel.fd, input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && should_retry()) return;
  input.remove_prefix(sent < 0 ? input.size() : static_cast<std::size_t>(sent));
  if (input.empty()) {
    shutdown(channel.fd, SHUT_WR);
    channel.events = POLLIN;
  }
}

void receive_some(pollfd& channel, std::string& text) {
  if ((channel.revents & ~POLLOUT) == 0) return;
  std::array<char, 16384> chunk;
  const ssize_t received = recv(channel.fd, chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (received > 0) {
    text.append(chunk.data(), static_cast<std::size_t>(received));
  } else if (received == 0 || !should_retry()) {
    channel.fd = -1;
  }
}

/// Writes and reads at once, since the child may fill either output before it has read its input.
/// Returns false if it ran out of patience.
bool exchange(int input_and_output, int errors, std::string_view input,
              std::chrono::seconds patience, ProcessResult& result) {
  // Counted in polls and not by a clock, so that time for which both were suspended is left out.
  constexpr int kPollMilliseconds = 100;
  auto polls_left = patience / std::chrono::milliseconds(kPollMilliseconds);
  std::array<pollfd, 2> channels = {{{input_and_output, POLLIN | POLLOUT, 0}, {errors, POLLIN, 0}}};
  while (channels[0].fd >= 0 || channels[1].fd >= 0) {
    const int ready = poll(channels.data(), channels.size(), kPollMilliseconds);
    if (ready < 0 && !should_retry()) throw_errno(errno);
    if (ready <= 0) check_interrupt();
    if (ready < 0) continue;
    if (ready == 0 && --polls_left == 0) return false;
    if ((channels[0].revents & POLLOUT) != 0) send_some(channels[0], input);
    receive_some(channels[0], result.output);
    receive_some(channels[1], result.errors);
  }
  return true;
}

std::string wait_for_exit(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    // A host that ignores SIGCHLD, or reaps children itself, leaves only the output to judge by.
    if (errno != EINTR) return {};
  }
  if (WIFSIGNALED(status)) {
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

ProcessResult run_process(const std::filesystem::path& program, std::string_view input,
                          std::chrono::seconds patience) {
  // A child of the host that inherited the program's ends would keep them open after it has exited.
  std::optional<ForkDelay> delay(std::in_place);
  Channel data = open_channel();
  Channel errors = open_channel();
  const pid_t child = spawn(program, data.theirs.number(), errors.theirs.number());
  data.theirs.close();
  errors.theirs.close();
  delay.reset();

  ProcessResult result;
  const auto end_child = [child] {
    kill(child, SIGKILL);
    wait_for_exit(child);
  };
  try {
    if (exchange(data.ours.number(), errors.ours.number(), input, patience, result)) {
      result.failure = wait_for_exit(child);
    } else {
      end_child();
      result.failure = fmt::format("gave no answer in {} s, and was ended", patience.count());
    }
  } catch (...) {
    end_child();
    throw;
  }
  return result;
}

namespace {

/// The loader remembers a relative path as it is, and the working directory may change.
[[gnu::constructor]] void locate_library() { library_directory(); }

}  // namespace

std::filesystem::path library_directory() {
  return process_wide([] {
    Dl_info library{};
    if (dladdr(reinterpret_cast<void*>(&library_directory), &library) == 0) {
      return std::filesystem::path();
    }
    std::error_code ignored;
    return std::filesystem::weakly_canonical(library.dli_fname, ignored).parent_path();
  });
}

}  // namespace ingot::detail
