#include "backends/metal/progress.hpp"

namespace ingot::backend::metal {

std::uint64_t Progress::next() {
  const std::lock_guard lock(mutex_);
  return ended_ + running_.size() + 1;
}

void Progress::commit(Object command_buffer, bool signals) {
  const std::lock_guard lock(mutex_);
  running_.push_back({std::move(command_buffer), signals});
  commands::commit(running_.back().command_buffer);
}

bool Progress::has_reached(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  while (ended_ < number && !running_.empty()) {
    const CommandStatus status = commands::status(running_.front().command_buffer);
    if (status < CommandStatus::completed) return false;
    if (status == CommandStatus::error) note_failure(running_.front());
    running_.pop_front();
    ++ended_;
  }
  return ended_ >= number;
}

void Progress::wait_until(std::uint64_t number) {
  while (!has_reached(number)) {
    std::unique_lock lock(mutex_);
    if (ended_ >= number) return;
    const Object oldest = running_.front().command_buffer;
    lock.unlock();
    commands::wait(oldest);
  }
}

void Progress::note_failure(const Committed& failed) {
  // A buffer that fails may never get to its signal, which would leave other queues waiting.
  if (failed.signals && commands::signaled_value(event_) <= ended_) {
    commands::set_signaled_value(event_, ended_ + 1);
  }
  if (failure_) return;
  const Object error = commands::error(failed.command_buffer);
  const bool is_full = error != nullptr && ns::error_code(error) == CommandError::out_of_memory;
  failure_.emplace(is_full ? ErrorKind::out_of_memory : ErrorKind::device_failure,
                   "cannot finish earlier work on the GPU: " + describe_error(error));
}

void Progress::throw_failure() {
  const std::lock_guard lock(mutex_);
  if (const std::optional<Error> failure = std::exchange(failure_, std::nullopt))
    throw Error(*failure);
}

}  // namespace ingot::backend::metal
