#include "sdk/metal/scheduler.hpp"

#include <dispatch/dispatch.h>

#include <algorithm>
#include <utility>

#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

/// Keeps the first failure.
void attempt(std::optional<Error>& failure, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!failure) failure = error;
  } catch (const std::bad_alloc&) {
    if (!failure) failure.emplace(ErrorKind::out_of_memory, "the host is out of memory");
  }
}

void call_on_another_thread(std::function<void()> call) {
  dispatch_async_f(
      dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_HIGH, 0),
      new std::function<void()>(std::move(call)), [](void* context) {
        (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(context)))();
      });
}

void watch_host_accesses(const Commands& commands, std::size_t first, std::size_t end,
                         const std::shared_ptr<Flight>& flight) {
  for (const Pass& pass : commands.passes) {
    for (const Access& access : pass.accesses) {
      if (access.memory == nullptr || access.step < first || access.step >= end) continue;
      access.memory->host_accesses.add({flight, access.offset, access.certain_bytes,
                                        access.is_exact, access.writes, access.describe()});
    }
  }
}

}  // namespace

Scheduler::Scheduler(std::size_t most_running)
    : stream_(platform().device.new_stream()),
      most_running_(std::max<std::size_t>(most_running, 1)) {}

void Scheduler::wait_for_room() {
  std::unique_lock lock(room_mutex_);
  if (running_ < most_running_) return;
  room_changed_.wait(lock, [&] { return running_ < most_running_; });
  lock.unlock();
  Flight::observe();
}

void Scheduler::enqueue(std::shared_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(job));
}

void Scheduler::commit(Job& job) {
  {
    const std::lock_guard lock(room_mutex_);
    ++running_;
  }
  const std::lock_guard lock(mutex_);
  job.is_committed = true;
  advance();
}

void Scheduler::withdraw(const Job& job) {
  const std::lock_guard lock(mutex_);
  std::erase_if(waiting_, [&](const auto& each) { return each.get() == &job; });
  advance();
}

void Scheduler::advance() {
  while (!awaits_event_ && !waiting_.empty() && waiting_.front()->is_committed &&
         launch(waiting_.front())) {
    waiting_.pop_front();
  }
}

bool Scheduler::launch(const std::shared_ptr<Job>& job) {
  if (!std::exchange(job->has_begun, true)) {
    for (const Pass& pass : job->commands.passes) order_.add(pass, job->flight);
  }
  const std::vector<Step>& steps = job->commands.steps;
  const auto resume = [self = shared_from_this()] {
    call_on_another_thread([self] {
      const std::lock_guard lock(self->mutex_);
      self->awaits_event_ = false;
      self->advance();
    });
  };
  for (;;) {
    std::size_t end = job->next_step;
    while (end < steps.size() && !std::holds_alternative<EventStep>(steps[end])) ++end;
    const EventStep* event = end < steps.size() ? &std::get<EventStep>(steps[end]) : nullptr;
    const EventStep* signal = event != nullptr && event->signals ? event : nullptr;
    // Once the last batch is launched, the job belongs to the stream's callback.
    if (event == nullptr || (signal != nullptr && end + 1 == steps.size())) {
      launch_batch(job, end, signal, true);
      return true;
    }
    if (signal != nullptr || end != job->next_step) launch_batch(job, end, signal, false);
    job->next_step = end + 1;
    if (signal == nullptr && event->counter->call_later(event->value, resume)) {
      awaits_event_ = true;
      return false;
    }
  }
}

void Scheduler::launch_batch(const std::shared_ptr<Job>& job, std::size_t end,
                             const EventStep* signal, bool is_last) {
  const double launched_at = seconds_now();
  const std::shared_ptr<Flight> flight = validates() ? std::make_shared<Flight>() : nullptr;
  std::optional<Error> failure;
  std::optional<Event> started;
  std::optional<Event> ended;
  std::function<void()> conclude;
  {
    Batch batch(stream_);
    attempt(failure, [&] {
      started = stream_.record_event();
      if (!job->is_abandoned) enqueue_steps(batch, job->commands, job->next_step, end);
      ended = stream_.record_event();
    });
    attempt(failure, [&] { conclude = batch.end(); });
    if (flight) watch_host_accesses(job->commands, job->next_step, end, flight);
  }
  job->is_abandoned |= failure.has_value();
  const auto land = [=, self = shared_from_this()](const std::exception_ptr& thrown) mutable {
    if (!job->failure) job->failure = failure;
    attempt(job->failure, [&] {
      if (conclude) std::exchange(conclude, nullptr)();
      if (thrown) std::rethrow_exception(thrown);
      if (started && ended) self->set_times(*job, *started, *ended, launched_at);
    });
    if (flight) flight->land();
    if (flight && is_last) job->flight->land();
    // A failed command buffer still signals, so that nobody waits for ever.
    const std::optional<EventStep> due = signal != nullptr ? std::optional(*signal) : std::nullopt;
    if (is_last) job->release_resources();
    if (due) due->counter->set(due->value, false);
    if (is_last) self->finish(*job);
  };
  try {
    stream_.on_completion(land);
  } catch (const Error&) {
    // The device takes no more work, so no callback is still to come.
    call_on_another_thread(
        [land = land, thrown = std::current_exception()]() mutable { land(thrown); });
  }
}

void Scheduler::set_times(Job& job, const Event& start, const Event& end, double launched_at) {
  // The device's clock is tied to the host's whenever the queue has been idle.
  double start_time = launched_at;
  if (last_end_ && last_end_time_ > launched_at) {
    start_time = last_end_time_ + elapsed(*last_end_, start).count();
  }
  if (job.start_time == 0) job.start_time = start_time;
  job.end_time = last_end_time_ = start_time + elapsed(start, end).count();
  last_end_ = end;
}

void Scheduler::finish(Job& job) {
  {
    const std::lock_guard lock(room_mutex_);
    --running_;
    room_changed_.notify_all();
  }
  std::exchange(job.finish, nullptr)(job);
}

}  // namespace ingot::sdk
