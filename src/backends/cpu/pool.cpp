// ThreadSanitizer cannot see how oneTBB's library orders its tasks. So this file, which holds all
// the code of oneTBB's templates, is never instrumented, and it announces each fork and join.
#include "backends/cpu/pool.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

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

}  // namespace

void share_range(std::uint64_t first, std::uint64_t end, std::uint64_t grain,
                 const RangeWork& work) {
  using Range = tbb::blocked_range<std::uint64_t>;
  // With two edges, the parts stay unordered among themselves.
  Edge fork;
  Edge join;
  fork.release();
  // Isolation keeps a host's own TBB tasks, which might wait for this stream, off this thread.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(Range(first, end, grain), [&](const Range& part) {
      fork.acquire();
      work(part.begin(), part.end());
      join.release();
    });
  });
  join.acquire();
}

}  // namespace ingot::backend::cpu
