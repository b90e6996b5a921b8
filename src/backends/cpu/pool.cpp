// ThreadSanitizer cannot see how oneTBB's library orders its tasks. So this file, which holds all
// the code of oneTBB's templates, is never instrumented, and it announces each fork and join.
#include "backends/cpu/pool.hpp"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>
#include <mutex>
#include <vector>

#include "support/arithmetic.hpp"
#include "support/lazy.hpp"
#include "support/spinning.hpp"

#ifdef INGOT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace ingot::backend::cpu {
namespace {

/// What precedes a release happens before what follows an acquire.
struct Edge {
#ifdef INGOT_THREAD_SANITIZER
  void release() { __tsan_release(this); }
  void acquire() { __tsan_acquire(this); }
#else
  void release() {}
  void acquire() {}
#endif
};

/// Shares ranges between one caller and *helpers*, which are tasks of an arena. A helper stays for
/// a while after each range. oneTBB's idle threads soon sleep, and waking many takes longer than a
/// small kernel does.
class Crew {
 public:
  void share(std::uint64_t first, std::uint64_t end, std::uint64_t grain, const RangeWork& work) {
    if (is_busy_.exchange(true)) return work(first, end);
    const std::uint64_t parts = detail::divide_rounding_up(end - first, grain);
    const std::uint64_t hands = std::min<std::uint64_t>(shares_.size(), parts);
    const std::uint64_t each = detail::divide_rounding_up(end - first, hands);
    for (std::uint64_t hand = 0; hand < hands; ++hand) {
      shares_[hand].next.store(first + hand * each, std::memory_order_relaxed);
      shares_[hand].end = std::min(first + (hand + 1) * each, end);
    }
    Job job{work, hands, std::max(grain, each / kPiecesOfShare)};
    job.fork.release();
    job_ = &job;
    ++jobs_;
    job.attempt([&] {
      call_helpers(hands - 1);
      // In the arena, the caller has the helpers' floating-point settings.
      arena_.execute([&] { take_part(job, 0); });
    });
    job_ = nullptr;
    if (!detail::spin_until([&] { return visitors_ == 0; }, kStayingTime)) {
      while (const int count = visitors_) visitors_.wait(count);
    }
    job.join.acquire();
    is_busy_ = false;
    if (job.failure) std::rethrow_exception(job.failure);
  }

 private:
  static constexpr std::chrono::microseconds kStayingTime{200};
  static constexpr std::uint64_t kPiecesOfShare = 32;
  static constexpr std::size_t kCacheLine = 128;

  /// A thread starts on the same share each time, which its cache may still hold.
  struct alignas(kCacheLine) Share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
  };

  struct Job {
    void attempt(const auto& step) {
      try {
        step();
      } catch (...) {
        if (!has_failed.exchange(true)) failure = std::current_exception();
      }
    }

    const RangeWork& work;
    std::uint64_t hands;
    std::uint64_t piece;
    /// With two edges, the pieces stay unordered among themselves.
    Edge fork = {}, join = {};
    std::atomic<bool> has_failed = false;
    std::exception_ptr failure = nullptr;
  };

  /// After its own share, a thread helps with the others. So the caller alone can finish them all.
  void take_part(Job& job, std::size_t own) {
    job.fork.acquire();
    job.attempt([&] {
      for (std::uint64_t turn = 0; turn < job.hands; ++turn) {
        Share& share = shares_[(own + turn) % job.hands];
        while (share.next.load(std::memory_order_relaxed) < share.end && !job.has_failed) {
          const std::uint64_t start = share.next.fetch_add(job.piece, std::memory_order_relaxed);
          if (start < share.end) job.work(start, std::min(start + job.piece, share.end));
        }
      }
    });
    job.join.release();
  }

  void call_helpers(std::uint64_t wanted) {
    while (helpers_ < static_cast<std::int64_t>(wanted)) {
      arena_.enqueue([this] { help(); });
      ++helpers_;
    }
  }

  void help() {
    const auto own = static_cast<std::size_t>(tbb::this_task_arena::current_thread_index());
    std::uint64_t seen = 0;
    const auto has_news = [&] { return jobs_ != seen; };
    for (;;) {
      if (!detail::spin_until(has_news, kStayingTime)) {
        // The caller may have counted on this helper just now.
        --helpers_;
        if (!has_news()) return;
        ++helpers_;
      }
      seen = jobs_;
      ++visitors_;
      if (Job* job = job_) take_part(*job, own);
      if (--visitors_ == 0) visitors_.notify_one();
    }
  }

  tbb::task_arena arena_;
  std::vector<Share> shares_ = std::vector<Share>(arena_.max_concurrency());
  std::atomic<bool> is_busy_ = false;
  std::atomic<std::int64_t> helpers_ = 0;  ///< With those that have yet to start.
  alignas(kCacheLine) std::atomic<std::uint64_t> jobs_ = 0;
  std::atomic<Job*> job_ = nullptr;
  alignas(kCacheLine) std::atomic<int> visitors_ = 0;  ///< The helpers that may be using the job.
};

/// Lends a thread a crew for as long as it lives. The arena that oneTBB would give it is freed
/// only when a worker next visits, so on a busy machine every stream would leave one behind.
class CrewLoan {
 public:
  CrewLoan() {
    Spares& all = spares();
    const std::lock_guard lock(all.mutex);
    if (all.crews.empty()) all.crews.emplace_back();
    held_.splice(held_.end(), all.crews, all.crews.begin());
  }
  CrewLoan(const CrewLoan&) = delete;
  CrewLoan& operator=(const CrewLoan&) = delete;
  ~CrewLoan() {
    Spares& all = spares();
    const std::lock_guard lock(all.mutex);
    all.crews.splice(all.crews.begin(), held_);
  }

  Crew& crew() { return held_.front(); }

 private:
  struct Spares {
    detail::ForkSafeMutex mutex;
    std::list<Crew> crews;
  };

  static Spares& spares() {
    return detail::process_wide([] { return Spares(); });
  }

  std::list<Crew> held_;
};

/// Destructors that run after the loan's may still launch kernels. They go on using the crew,
/// which is never destroyed, and which threads may share.
Crew& thread_crew() {
  thread_local Crew* crew = nullptr;
  if (crew == nullptr) {
    thread_local CrewLoan loan;
    crew = &loan.crew();
  }
  return *crew;
}

}  // namespace

void share_range(std::uint64_t first, std::uint64_t end, std::uint64_t grain,
                 const RangeWork& work) {
  // A forked child has none of the workers, and their locks may be taken.
  if (detail::process_wide([] { return detail::fork_generation(); }) != detail::fork_generation()) {
    return work(first, end);
  }
  if (first < end) thread_crew().share(first, end, grain, work);
}

}  // namespace ingot::backend::cpu
