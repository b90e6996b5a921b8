#include "runtime/notifier.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include "support/fail.hpp"
#include "support/spinning.hpp"

namespace ingot::detail {

void Notifier::stop() noexcept {
  if (!shared_) return;
  const std::lock_guard lock(shared_->mutex);
  shared_->is_stopping = true;
  shared_->changed.notify_one();
}

void Notifier::post(const std::function<std::function<void()>()>& prepare) {
  const std::lock_guard in_order(posting_);
  if (!shared_) {
    auto shared = std::make_shared<Shared>();
    try {
      std::thread([shared, lingers = lingers_] { shared->serve(lingers); }).detach();
    } catch (const std::system_error& failure) {
      fail(ErrorKind::out_of_memory, "the system has no room for a thread: {}", failure.what());
    }
    shared_ = std::move(shared);
  }
  std::function<void()> call = prepare();
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->calls.push_back(std::move(call));
    shared_->has_calls = true;
  }
  shared_->changed.notify_one();
}

void Notifier::Shared::serve(bool lingers) {
  for (;;) {
    if (lingers) spin_until([&] { return has_calls.load(); }, kSpinTimeForGpu);
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_stopping || !calls.empty(); });
    if (calls.empty()) return;
    const std::function<void()> call = std::move(calls.front());
    calls.pop_front();
    has_calls = !calls.empty();
    lock.unlock();
    call();
  }
}

}  // namespace ingot::detail
