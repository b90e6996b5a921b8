#include "backends/cpu/stopper.hpp"

#include <pthread.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <list>
#include <utility>

#include "support/fail.hpp"
#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::backend::cpu {
namespace {

using namespace std::chrono_literals;

/// By default it is ignored, and programs that use it expect it for no reason too.
constexpr int kStopSignal = SIGURG;

/// A thread that has run kernels.
struct Runner {
  pthread_t thread = pthread_self();
  std::atomic<const Stopper*> stopper = nullptr;  ///< Null unless it runs one now.
  const Image* image = nullptr;
  sigjmp_buf exit = {};
};

struct Runners {
  Runners() {
    if (pthread_key_create(&key, forget) != 0)
      detail::fail(ErrorKind::out_of_memory, "the process has no thread-specific key left");
  }
  static void forget(void* runner);

  pthread_key_t key = {};
  detail::ForkSafeMutex mutex;
  std::list<Runner> all;
};

thread_local Runner* this_runner = nullptr;
struct sigaction programs_action;

Runners& runners() {
  return detail::process_wide([] { return Runners(); });
}

void Runners::forget(void* runner) {
  this_runner = nullptr;
  const std::lock_guard lock(runners().mutex);
  runners().all.remove_if([&](const Runner& each) { return &each == runner; });
}

[[gnu::noinline]] void enlist_runner() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kStopSignal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  Runners& known = runners();
  const std::lock_guard lock(known.mutex);
  this_runner = &known.all.emplace_back();
  pthread_setspecific(known.key, this_runner);
}

void on_stop_signal(int signal, siginfo_t* details, void* context) {
  const Stopper* stopper = this_runner != nullptr ? this_runner->stopper.load() : nullptr;
  if (stopper != nullptr && stopper->is_stopping()) {
    // In the C library or the sanitizer, the thread may hold a lock. The signal comes again.
    if (this_runner->image->holds(detail::interrupted_address(context))) Stopper::leave();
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
  if (this_runner == nullptr) enlist_runner();
  Runner& runner = *this_runner;
  runner.image = &image;
  if (!is_stopping() && sigsetjmp(runner.exit, /*savemask=*/0) == 0) {
    runner.stopper.store(this, std::memory_order_release);
    part(closure);
  }
  this_runner->stopper.store(nullptr, std::memory_order_release);
}

void Stopper::leave() { siglongjmp(this_runner->exit, 1); }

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
  for (; turn_.load() == turn; std::this_thread::sleep_for(200us)) {
    const std::lock_guard lock(runners().mutex);
    for (const Runner& runner : runners().all) {
      if (runner.stopper.load() == this) pthread_kill(runner.thread, kStopSignal);
    }
  }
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
