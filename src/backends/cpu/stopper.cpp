#include "backends/cpu/stopper.hpp"

#include <pthread.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "support/fail.hpp"
#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::backend::cpu {
namespace {

using namespace std::chrono_literals;

/// By default it is ignored, and programs that use it expect it for no reason too.
constexpr int kStopSignal = SIGURG;

/// A thread that has run kernels. These form a list, so that a launch allocates nothing.
struct Runner {
  pthread_t thread = {};
  std::atomic<const Stopper*> stopper = nullptr;  ///< Null unless it runs one now.
  const Image* image = nullptr;
  sigjmp_buf exit = {};
  Runner* next = nullptr;
  std::optional<std::uint32_t> generation;  ///< Of the process whose list has it.
};

constinit thread_local Runner this_runner;
struct sigaction programs_action;

class Runners {
 public:
  static Runners& all() {
    return detail::process_wide([] { return Runners(); });
  }

  [[gnu::noinline]] void enlist_this_thread() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, kStopSignal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    const std::lock_guard lock(mutex_);
    this_runner.thread = pthread_self();
    this_runner.generation = detail::fork_generation();
    this_runner.next = std::exchange(first(), &this_runner);
    pthread_setspecific(key_, &this_runner);
  }

  void signal_those_of(const Stopper& stopper) {
    const std::lock_guard lock(mutex_);
    for (const Runner* runner = first(); runner != nullptr; runner = runner->next) {
      if (runner->stopper.load() == &stopper) pthread_kill(runner->thread, kStopSignal);
    }
  }

 private:
  Runners() {
    if (pthread_key_create(&key_, forget) != 0)
      detail::fail(ErrorKind::out_of_memory, "the process has no thread-specific key left");
  }

  static void forget(void* ending) {
    auto* runner = static_cast<Runner*>(ending);
    const std::lock_guard lock(all().mutex_);
    Runner** link = &all().first();
    while (*link != nullptr && *link != runner) link = &(*link)->next;
    if (*link != nullptr) *link = runner->next;
    runner->generation.reset();
  }

  /// A forked child has none of its parent's threads.
  Runner*& first() {
    const std::uint32_t now = detail::fork_generation();
    if (std::exchange(generation_, now) != now) first_ = nullptr;
    return first_;
  }

  pthread_key_t key_ = {};
  detail::ForkSafeMutex mutex_;
  Runner* first_ = nullptr;
  std::uint32_t generation_ = 0;
};

void on_stop_signal(int signal, siginfo_t* details, void* context) {
  const Stopper* stopper = this_runner.stopper.load();
  if (stopper != nullptr && stopper->is_stopping()) {
    // In the C library or the sanitizer, the thread may hold a lock. The signal comes again.
    if (this_runner.image->holds(detail::interrupted_address(context))) Stopper::leave();
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(signal, details, context);
  } else if (programs_action.sa_handler != SIG_DFL && programs_action.sa_handler != SIG_IGN) {
    programs_action.sa_handler(signal);
  }
}

bool handle_stop_signal() {
  struct sigaction action{};
  action.sa_sigaction = on_stop_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  return sigaction(kStopSignal, &action, &programs_action) == 0;
}

}  // namespace

Stopper::Stopper() {
  // Made now, and not during a launch.
  Runners::all();
  const char* setting = std::getenv("INGOT_KERNEL_SECONDS");
  if (setting == nullptr || *setting == '\0') return;
  char* end = nullptr;
  const double seconds = std::strtod(setting, &end);
  if (*end != '\0' || !(seconds > 0)) {
    detail::fail(ErrorKind::invalid_argument,
                 "INGOT_KERNEL_SECONDS is '{}', but must be a positive number", setting);
  }
  watchdog_ = std::thread([=, this] { enforce(std::chrono::duration<double>(seconds)); });
}

Stopper::~Stopper() {
  if (!watchdog_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  closing_.notify_one();
  watchdog_.join();
}

void Stopper::run(const Image& image, void (*part)(const void*), const void* closure) const {
  Runner& runner = this_runner;
  if (runner.generation != detail::fork_generation()) Runners::all().enlist_this_thread();
  runner.image = &image;
  if (!is_stopping() && sigsetjmp(runner.exit, /*savemask=*/0) == 0) {
    runner.stopper.store(this, std::memory_order_release);
    part(closure);
  }
  this_runner.stopper.store(nullptr, std::memory_order_release);
}

void Stopper::leave() { siglongjmp(this_runner.exit, 1); }

void Stopper::report(const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  ended_kernel_ = kernel;
  detail::fail(kind_, "kernel '{}' was ended {}, and its results are incomplete", kernel, cause_);
}

void Stopper::stop(std::uint64_t turn, ErrorKind kind, std::string cause) {
  detail::process_wide([] { return handle_stop_signal(); });
  {
    const std::lock_guard lock(mutex_);
    kind_ = kind;
    cause_ = std::move(cause);
    ended_kernel_.reset();
  }
  stopped_turn_ = turn;
  for (; turn_.load() == turn; std::this_thread::sleep_for(200us))
    Runners::all().signal_those_of(*this);
}

std::optional<std::string> Stopper::interrupt() {
  const std::uint64_t turn = turn_.load();
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
    if (turn % 2 == 0 || turn_.load() != turn) return std::nullopt;
  }
  stop(turn, ErrorKind::device_failure, "by an interrupt");
  const std::lock_guard lock(mutex_);
  return ended_kernel_;
}

void Stopper::enforce(std::chrono::duration<double> limit) {
  std::uint64_t seen = 0;
  auto since = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, 20ms, [&] { return is_closing_; })) {
    const auto now = std::chrono::steady_clock::now();
    if (const std::uint64_t turn = turn_.load(); std::exchange(seen, turn) != turn) since = now;
    if (seen % 2 == 0 || now - since < limit) continue;
    lock.unlock();
    stop(seen, ErrorKind::limit_exceeded,
         fmt::format("after {} s, the limit of INGOT_KERNEL_SECONDS", limit.count()));
    lock.lock();
  }
}

}  // namespace ingot::backend::cpu
