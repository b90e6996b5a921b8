// macOS declares `ucontext` only for this, and calls it deprecated.
#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#endif

#include "debugger/threadgroup.hpp"

#include <ucontext.h>

#include <algorithm>

#include "backends/recursion.hpp"
#include "debugger/lane_functions.hpp"

namespace ingot::debugger {

using protocol::kSimdWidth;
using protocol::Stop;

struct Fiber {
  protocol::DebuggedThread thread = {};
  const backend::cpu::Image* image = nullptr;
  ucontext_t context = {};
  /// The places of the calls that it is in, and then its own. Empty once it has finished.
  std::vector<std::uint32_t> path;
  Stop stop = Stop::access;
};

namespace {

constexpr std::size_t kStackBytes = std::size_t{4} << 20;
constexpr std::size_t kDeepestPath = 1024;

thread_local Fiber* running = nullptr;
thread_local ucontext_t* scheduler = nullptr;

protocol::DebuggedThread* current_thread() { return &running->thread; }

void stop_thread(Stop stop, std::uint32_t place) {
  Fiber& fiber = *running;
  if (stop == Stop::leave) return fiber.path.pop_back();
  fiber.path.back() = place;
  if (stop == Stop::enter) {
    fiber.path.push_back(0);
    if (fiber.path.size() < kDeepestPath) return;
  }
  fiber.stop = stop;
  swapcontext(&fiber.context, scheduler);
}

void run_thread() {
  running->image->run(nullptr, 0, 0, nullptr);
  running->path.clear();
}

void resume(Fiber& fiber) {
  running = &fiber;
  swapcontext(scheduler, &fiber.context);
  if (fiber.path.size() >= kDeepestPath) backend::refuse_deep_recursion(fiber.image->name());
}

/// Null if no lane that is left is wanted.
const Fiber* furthest_behind(std::span<const Fiber> lanes, const auto& is_wanted) {
  const Fiber* last = nullptr;
  for (const Fiber& lane : lanes) {
    if (!lane.path.empty() && is_wanted(lane) && (last == nullptr || lane.path < last->path))
      last = &lane;
  }
  return last;
}

protocol::Extent coordinates_in(const protocol::Extent& size, std::uint64_t number) {
  return {static_cast<std::uint32_t>(number % size[0]),
          static_cast<std::uint32_t>(number / size[0] % size[1]),
          static_cast<std::uint32_t>(number / size[0] / size[1])};
}

}  // namespace

Threadgroup::Threadgroup(const DebuggedLaunch& launch)
    : launch_(launch),
      stacks_(backend::threads_per_threadgroup(launch.geometry) * kStackBytes,
              backend::cpu::Pages::Sparse()),
      fibers_(backend::threads_per_threadgroup(launch.geometry)) {}

Threadgroup::~Threadgroup() = default;

std::span<const backend::cpu::Image::Import> Threadgroup::imports() {
  static const std::array<backend::cpu::Image::Import, 2> kImports = {
      {{protocol::kCurrentThreadSymbol, reinterpret_cast<backend::Address>(current_thread)},
       {protocol::kStopSymbol, reinterpret_cast<backend::Address>(stop_thread)}}};
  return kImports;
}

std::size_t Threadgroup::start(std::uint64_t number) {
  const auto& [threads, dispatched, threadgroups] = launch_.geometry;
  const protocol::Extent group = coordinates_in(threadgroups, number);
  protocol::Extent size;
  for (std::size_t axis = 0; axis < size.size(); ++axis)
    size[axis] = std::min(dispatched[axis], threads[axis] - group[axis] * dispatched[axis]);
  const std::uint32_t count = size[0] * size[1] * size[2];
  for (std::uint32_t index = 0; index < count; ++index) {
    const protocol::Extent local = coordinates_in(size, index);
    protocol::Extent position;
    for (std::size_t axis = 0; axis < size.size(); ++axis)
      position[axis] = group[axis] * dispatched[axis] + local[axis];
    // The thread's globals lie at the far end of its stack.
    std::byte* memory = stacks_.data() + index * kStackBytes;
    Fiber& fiber = fibers_[index];
    fiber.thread = {index,
                    {position, local, group, size, dispatched, threadgroups, threads},
                    {},
                    nullptr,
                    launch_.threadgroup_memory,
                    memory,
                    launch_.arguments};
    fiber.image = position == launch_.chosen_thread ? &launch_.chosen_image : &launch_.other_image;
    fiber.path.assign(1, 0);
    fiber.stop = Stop::access;
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = memory + launch_.globals_bytes;
    fiber.context.uc_stack.ss_size = kStackBytes - launch_.globals_bytes;
    fiber.context.uc_link = scheduler;
    makecontext(&fiber.context, run_thread, 0);
  }
  return count;
}

bool Threadgroup::step(std::span<Fiber> lanes, bool passes_barrier) {
  constexpr std::uint64_t kLongWait = 1021;
  const Fiber* leader = furthest_behind(lanes, [](const Fiber& /*lane*/) { return true; });
  if (leader == nullptr || (leader->stop == Stop::threadgroup_barrier) != passes_barrier)
    return false;
  if (leader->stop == Stop::atomic && ++atomic_steps_ % kLongWait == 0) {
    // These may be waiting for a lock that a lane ahead of them has yet to release.
    const Fiber* ahead = furthest_behind(lanes, [&](const Fiber& lane) {
      return lane.path != leader->path && lane.stop <= Stop::atomic;
    });
    if (ahead != nullptr) leader = ahead;
  }
  std::array<protocol::DebuggedThread*, kSimdWidth> active{};
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane].path == leader->path) active[lane] = &lanes[lane].thread;
  }
  if (leader->stop > Stop::threadgroup_barrier) debugger::exchange(leader->stop, active);
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (active[lane] != nullptr) resume(lanes[lane]);
  }
  return true;
}

void Threadgroup::run(std::uint64_t number, const backend::cpu::Stopper& stopper) {
  ucontext_t own{};
  scheduler = &own;
  const std::span all = std::span(fibers_).first(start(number));
  const auto step_each = [&](bool passes_barrier) {
    bool has_moved = false;
    for (std::size_t first = 0; first < all.size(); first += kSimdWidth) {
      has_moved |= step(all.subspan(first, std::min<std::size_t>(kSimdWidth, all.size() - first)),
                        passes_barrier);
    }
    return has_moved;
  };
  // Every loop has a stop, so no signal is needed to end one.
  while (!stopper.is_stopping() && (step_each(false) || step_each(true))) {
  }
  scheduler = nullptr;
}

}  // namespace ingot::debugger
