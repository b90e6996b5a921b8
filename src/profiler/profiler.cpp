#include "profiler/profiler.hpp"

#include <atomic>
#include <cstdlib>
#include <deque>
#include <set>

#include "ingot/error.hpp"
#include "profiler/trace.hpp"
#include "support/lazy.hpp"

namespace ingot::profiler {
namespace {

struct Profile {
  explicit Profile(std::string path) : trace(std::move(path)) {}

  Trace trace;
  detail::ForkSafeMutex mutex;
  std::set<Track*> tracks;
};

void conclude_profile();

/// Null unless one is wanted.
Profile* profile() {
  return detail::process_wide([]() -> Profile* {
    const char* path = std::getenv("INGOT_PROFILE");
    if (path == nullptr || *path == '\0') return nullptr;
    auto* created = new Profile(detail::with_process_number(path));
    std::atexit(conclude_profile);
    return created;
  });
}

}  // namespace

class Track {
 public:
  Track(Profile& owner, std::string name) : profile_(owner), name_(std::move(name)) {
    const std::lock_guard lock(profile_.mutex);
    profile_.tracks.insert(this);
  }
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;
  ~Track() {
    const std::lock_guard lock(profile_.mutex);
    collect();
    profile_.tracks.erase(this);
  }

  void add(backend::Queue& queue, std::string_view name, const std::function<void()>& enqueue) {
    // Asking a device about a marker takes time, so finished spans are collected in batches.
    constexpr std::size_t kBatch = 256;
    // A graph's work runs later, and as a whole.
    if (queue.is_captured()) return enqueue();
    const auto submitted = Clock::now();
    std::shared_ptr<backend::Marker> start = queue.signal(backend::Timing::timed);
    enqueue();
    std::shared_ptr<backend::Marker> end = queue.signal(backend::Timing::timed);
    std::unique_lock lock(mutex_);
    spans_.push_back({std::string(name), submitted, std::move(start), std::move(end)});
    if (spans_.size() % kBatch != 0) return;
    lock.unlock();
    collect();
  }

  void collect() noexcept try {
    if (generation_ != detail::fork_generation()) return;
    const std::lock_guard lock(mutex_);
    for (; !spans_.empty() && spans_.front().end->reached(); spans_.pop_front()) {
      const auto& [name, submitted, start, end] = spans_.front();
      // A device has its own clock. Its first span is taken to start when it was submitted, and
      // each later one is measured from the one before.
      if (!last_start_) row_ = profile_.trace.add_row(name_);
      time_ = last_start_
                  ? time_ + std::chrono::duration_cast<Clock::duration>(start->since(*last_start_))
                  : submitted;
      last_start_ = start;
      profile_.trace.add(row_, Trace::Work::device, name, time_, end->since(*start));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Those who use the stream hear of a device's failure.
  }

 private:
  struct Span {
    std::string name;
    Clock::time_point submitted;
    std::shared_ptr<backend::Marker> start;
    std::shared_ptr<backend::Marker> end;
  };

  Profile& profile_;
  const std::string name_;
  const std::uint32_t generation_ = detail::fork_generation();
  std::mutex mutex_;
  std::deque<Span> spans_;
  int row_ = 0;
  std::shared_ptr<backend::Marker> last_start_;
  Clock::time_point time_;
};

namespace {

void collect_all() {
  const std::lock_guard lock(profile()->mutex);
  for (Track* track : profile()->tracks) track->collect();
}

void conclude_profile() {
  collect_all();
  profile()->trace.close();
}

}  // namespace

bool wants_lines() {
  return detail::process_wide([] {
    const char* setting = std::getenv("INGOT_LINES");
    return setting != nullptr && std::string_view(setting) == "1";
  });
}

std::shared_ptr<Track> open_track(std::string name, bool is_on_gpu) {
  Profile* whole = profile();
  if (whole == nullptr) return nullptr;
  // A GPU's driver has started by now, so this runs before that shuts down.
  if (is_on_gpu) detail::process_wide([] { return std::atexit(collect_all); });
  return std::make_shared<Track>(*whole, std::move(name));
}

void add_span(Track& track, backend::Queue& queue, std::string_view name,
              const std::function<void()>& enqueue) {
  track.add(queue, name, enqueue);
}

void note_compilation(std::string_view name, Clock::time_point start) {
  Profile* whole = profile();
  if (whole == nullptr) return;
  thread_local const int row = whole->trace.add_row("compiler");
  whole->trace.add(row, Trace::Work::compiler, name, start, Clock::now() - start);
}

}  // namespace ingot::profiler
