// One kernel acts out random schedules of accesses and barriers. The reference looks at every pair
// of accesses, where the sanitizer keeps only a few of them.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "sanitizer/fixture.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

constexpr std::string_view kActor = R"(
    template <class Word, class Atomic>
    uint act(uint action, Word* word, uint value) {
      if (action == 1) return *word;
      if (action == 2) *word = value;
      if (action == 3) return atomic_load_explicit((Atomic*)word, memory_order_relaxed);
      if (action == 4) atomic_fetch_xor_explicit((Atomic*)word, value, memory_order_relaxed);
      return 0;
    }
    kernel void actor(device const uint* actions, constant uint* meetings, constant uint2& setup,
                      device uint* memory, device uint* sink, uint i [[thread_position_in_grid]],
                      uint t [[thread_index_in_threadgroup]], uint threads [[threads_per_grid]]) {
      threadgroup uint shared[2];
      if (t < 2) shared[t] = 0;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      for (uint step = 0; step < setup.x; ++step) {
        const uint action = actions[step * threads + i], value = 1u << (action >> 8);
        const uint kind = action & 7, word = action >> 3 & 1;
        sink[i] += setup.y ? act<threadgroup uint, threadgroup atomic_uint>(kind, shared + word, value)
                           : act<device uint, device atomic_uint>(kind, memory + word, value);
        const mem_flags flags = mem_flags(meetings[step] & 3);
        if (meetings[step] & 4) threadgroup_barrier(flags);
        if (meetings[step] & 8) simdgroup_barrier(flags);
      }
    })";

constexpr std::uint32_t kGroupSize = 64;
constexpr std::uint32_t kGridSize = 2 * kGroupSize;
constexpr std::uint32_t kSteps = 5;
constexpr std::uint32_t kThreadgroupBarrier = 4;
constexpr std::uint32_t kSimdgroupBarrier = 8;

enum class Action : std::uint8_t { load = 1, store, atomic_load, atomic_update };
enum class Verdict : std::uint8_t { clean, warning, race };

struct Access {
  std::uint32_t step;
  std::uint32_t thread;
  Action action;
  std::uint32_t word;
};

struct Schedule {
  bool in_threadgroup_memory = false;
  std::vector<std::uint32_t> meetings;  ///< After each step.
  std::vector<Access> accesses;
};

Schedule random_schedule(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  Schedule schedule;
  schedule.in_threadgroup_memory = below(2) == 0;
  for (std::uint32_t step = 0; step < kSteps; ++step) {
    schedule.meetings.push_back(std::array{0U, kThreadgroupBarrier, kSimdgroupBarrier}[below(3)] |
                                std::array{0U, 1U, 2U, 3U, 3U, 3U}[below(6)]);
  }
  // Few threads, and mostly one harmless action, so that a single pair often decides.
  constexpr std::array kThreads = {0U, 1U, 31U, 32U, 33U, 64U, 127U};
  const std::size_t cast = 2 + below(kThreads.size() - 1);
  const std::uint32_t mirror = below(2) * (kGridSize - 1);
  const auto usual = std::array{Action::load, Action::atomic_load, Action::atomic_update}[below(3)];
  for (std::uint32_t count = 2 + below(8); count > 0; --count) {
    const Access access{below(kSteps), kThreads[below(cast)] ^ mirror,
                        below(4) == 0 ? static_cast<Action>(1 + below(4)) : usual, below(4) / 3};
    if (std::ranges::none_of(schedule.accesses, [&](const Access& other) {
          return other.step == access.step && other.thread == access.thread;
        })) {
      schedule.accesses.push_back(access);
    }
  }
  return schedule;
}

Verdict judge(const Schedule& schedule, const Access& one, const Access& other) {
  const auto writes = [](const Access& access) {
    return access.action == Action::store || access.action == Action::atomic_update;
  };
  const auto is_atomic = [](const Access& access) { return access.action >= Action::atomic_load; };
  if (one.word != other.word || one.thread == other.thread || (!writes(one) && !writes(other)) ||
      (is_atomic(one) && is_atomic(other))) {
    return Verdict::clean;
  }
  if (one.thread / kGroupSize != other.thread / kGroupSize) {
    return schedule.in_threadgroup_memory ? Verdict::clean : Verdict::race;
  }
  const std::uint32_t joining =
      kThreadgroupBarrier | (one.thread / 32 == other.thread / 32 ? kSimdgroupBarrier : 0);
  Verdict verdict = Verdict::race;
  for (auto step = std::min(one.step, other.step); step < std::max(one.step, other.step); ++step) {
    if ((schedule.meetings[step] & joining) == 0) continue;
    if ((schedule.meetings[step] & (schedule.in_threadgroup_memory ? 2 : 1)) != 0) {
      return Verdict::clean;
    }
    verdict = Verdict::warning;
  }
  return verdict;
}

Verdict judge(const Schedule& schedule) {
  Verdict worst = Verdict::clean;
  for (const Access& one : schedule.accesses) {
    for (const Access& other : schedule.accesses)
      worst = std::max(worst, judge(schedule, one, other));
  }
  return worst;
}

using RaceModel = Sanitizer;

TEST_F(RaceModel, RandomSchedulesGetTheVerdictOfAllPairs) {
  const Function actor = load(kActor).function("actor");
  std::array<int, 3> verdicts = {};
  for (std::uint32_t seed = 0; seed < 3000; ++seed) {
    const Schedule schedule = random_schedule(seed);
    std::vector<std::uint32_t> actions(std::size_t{kSteps} * kGridSize);
    std::uint32_t bit = 0;
    for (const Access& access : schedule.accesses) {
      actions[access.step * kGridSize + access.thread] =
          static_cast<std::uint32_t>(access.action) | access.word << 3 | bit++ << 8;
    }
    actor.dispatch(stream_,
                   Dispatch(Threads(kGridSize), kGroupSize)
                       .buffer(0, array<std::uint32_t>(stream_, actions))
                       .bytes(1, std::as_bytes(std::span(schedule.meetings)))
                       .value(2, std::array{kSteps, schedule.in_threadgroup_memory ? 1U : 0U})
                       .buffer(3, zeros(stream_, {2}, DType::uint32))
                       .buffer(4, y_));
    Verdict found = Verdict::clean;
    for (const Finding& finding : stream_.take_findings()) {
      found = std::max(found, finding.is_warning() ? Verdict::warning : Verdict::race);
    }
    ASSERT_EQ(found, judge(schedule)) << "seed " << seed;
    ++verdicts[static_cast<std::size_t>(found)];
  }
  EXPECT_THAT(verdicts, ::testing::Each(::testing::Gt(50)));
}

}  // namespace
}  // namespace ingot::test
