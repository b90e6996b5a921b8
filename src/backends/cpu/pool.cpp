// ThreadSanitizer cannot see how oneTBB's library orders its tasks. So this file, which holds all
// the code of oneTBB's templates, is never instrumented, and it announces each fork and join.
#include "backends/cpu/pool.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <list>
#include <mutex>

#ifdef INGOT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>

#include "support/lazy.hpp"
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

/// Lends a thread an arena for as long as it lives. The arena that oneTBB would give it is freed
/// only when a worker next visits, so on a busy machine every stream would leave one behind.
class ArenaLoan {
 public:
  ArenaLoan() {
    Spares& all = spares();
    const std::lock_guard lock(all.mutex);
    if (all.arenas.empty()) all.arenas.emplace_back();
    held_.splice(held_.end(), all.arenas, all.arenas.begin());
  }
  ArenaLoan(const ArenaLoan&) = delete;
  ArenaLoan& operator=(const ArenaLoan&) = delete;
  ~ArenaLoan() {
    Spares& all = spares();
    const std::lock_guard lock(all.mutex);
    all.arenas.splice(all.arenas.begin(), held_);
  }

  tbb::task_arena& arena() { return held_.front(); }

 private:
  struct Spares {
    detail::ForkSafeMutex mutex;
    std::list<tbb::task_arena> arenas;
  };

  static Spares& spares() {
    return detail::process_wide([] { return Spares(); });
  }

  std::list<tbb::task_arena> held_;
};

/// Destructors that run after the loan's may still launch kernels. They go on using the arena,
/// which is never destroyed, and which threads may share.
tbb::task_arena& thread_arena() {
  thread_local tbb::task_arena* arena = nullptr;
  if (arena == nullptr) {
    thread_local ArenaLoan loan;
    arena = &loan.arena();
  }
  return *arena;
}

}  // namespace

void share_range(std::uint64_t first, std::uint64_t end, std::uint64_t grain,
                 const RangeWork& work) {
  // A forked child has none of the workers, and their locks may be taken.
  if (detail::process_wide([] { return detail::fork_generation(); }) != detail::fork_generation()) {
    return work(first, end);
  }
  using Range = tbb::blocked_range<std::uint64_t>;
  // With two edges, the parts stay unordered among themselves.
  Edge fork;
  Edge join;
  fork.release();
  // The arena also keeps a host's own TBB tasks, which might wait for this stream, off this thread.
  thread_arena().execute([&] {
    tbb::parallel_for(Range(first, end, grain), [&](const Range& part) {
      fork.acquire();
      work(part.begin(), part.end());
      join.release();
    });
  });
  join.acquire();
}

}  // namespace ingot::backend::cpu
