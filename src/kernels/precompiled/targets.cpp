#include "kernels/precompiled/targets.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string_view>

#include "ingot/precompile.hpp"
#include "support/fail.hpp"
#include "support/host_cpu.hpp"

namespace ingot {
namespace detail {
namespace {

using protocol::Architecture;
using protocol::kMaxThreadsPerThreadgroup;
using protocol::kSimdWidth;
using protocol::LaunchShape;
using protocol::Overlaps;
using protocol::Target;

constexpr int kOldestCapability = 70;

constexpr LaunchShape kCpuWhole = {.row_lanes = kSimdWidth,
                                   .width_alignment = kSimdWidth,
                                   .one_row = true,
                                   .whole = true,
                                   .cpu = {kSimdWidth}};
constexpr LaunchShape kCpuRow = {.row_lanes = kSimdWidth, .one_row = true, .cpu = {kSimdWidth}};
constexpr LaunchShape kCpuAny = {.cpu = {kSimdWidth / 2}};
constexpr LaunchShape kCudaWhole = {.row_lanes = kSimdWidth,
                                    .width_alignment = kSimdWidth,
                                    .one_row = true,
                                    .whole = true,
                                    .cuda = {kMaxThreadsPerThreadgroup}};
constexpr LaunchShape kCudaAny = {.cuda = {kMaxThreadsPerThreadgroup}};
constexpr LaunchShape kCudaFolded = {
    .cuda = {.max_threads = kMaxThreadsPerThreadgroup, .folded = true}};

struct Variant {
  LaunchShape shape;
  Overlaps overlaps = {};
};

/// From the fastest code to the most general.
std::vector<Variant> variants_for(Architecture architecture) {
  constexpr Overlaps kAll = Overlaps::all();
  if (architecture == Architecture::cuda) {
    return {{kCudaWhole}, {kCudaAny}, {kCudaAny, kAll}, {kCudaFolded, kAll}};
  }
  return {{kCpuWhole}, {kCpuRow}, {kCpuRow, kAll}, {kCpuAny}, {kCpuAny, kAll}};
}

/// 90 for `sm_90`, and 0 for anything else.
int capability_of(std::string_view processor) {
  if (!processor.starts_with("sm_")) return 0;
  int capability = 0;
  const char* end = processor.data() + processor.size();
  return std::from_chars(processor.data() + 3, end, capability).ptr == end ? capability : 0;
}

/// Higher for a newer processor, and 0 if its code does not run on the wanted one.
int generation(const Target& stored, const Target& wanted) {
  // Apple's compiler always starts from the source.
  if (stored.architecture != wanted.architecture || wanted.architecture == Architecture::metal)
    return 0;
  if (stored.architecture == Architecture::cuda) {
    const int capability = capability_of(stored.processor);
    return capability <= capability_of(wanted.processor) ? capability : 0;
  }
  const std::vector<PortableCpu>& levels = portable_cpus();
  const auto level = std::ranges::find(levels, stored.processor, &PortableCpu::name);
  return level != levels.end() && level->runs_here ? static_cast<int>(level - levels.begin()) + 1
                                                   : 0;
}

bool assumes_no_more(const LaunchShape& stored, const LaunchShape& wanted) {
  return stored.row_lanes <= wanted.row_lanes && stored.width_alignment <= wanted.width_alignment &&
         (!stored.one_row || wanted.one_row) && (!stored.whole || wanted.whole) &&
         stored.cuda.max_threads >= wanted.cuda.max_threads &&
         stored.cuda.folded == wanted.cuda.folded;
}

Architecture architecture_of(const std::string& processor) {
  if (capability_of(processor) >= kOldestCapability) return Architecture::cuda;
  std::string names;
  for (const PortableCpu& level : portable_cpus()) {
    if (level.name == processor) return Architecture::cpu;
    names += level.name + ", ";
  }
  fail(ErrorKind::invalid_argument, "'{}' is not a target: expected {}or sm_{} or later", processor,
       names, kOldestCapability);
}

}  // namespace

std::vector<Target> portable_targets(const std::vector<std::string>& processors) {
  std::vector<Target> targets;
  for (const std::string& processor : processors) {
    Target target;
    target.architecture = architecture_of(processor);
    target.processor = processor;
    const bool cuda = target.architecture == Architecture::cuda;
    // The compiler picks the oldest PTX for a device, which any driver for that device takes.
    if (cuda) target.cuda_driver_version = std::numeric_limits<std::uint32_t>::max();
    for (const auto& [shape, overlaps] : variants_for(target.architecture)) {
      target.shape = shape;
      target.overlaps = overlaps;
      targets.push_back(target);
    }
  }
  return targets;
}

const protocol::StoredProgram* best_program(const std::vector<protocol::StoredProgram>& programs,
                                            const Target& wanted) {
  const protocol::StoredProgram* best = nullptr;
  int best_generation = 0;
  for (const protocol::StoredProgram& program : programs) {
    const int candidate = generation(program.target, wanted);
    if (candidate > best_generation && assumes_no_more(program.target.shape, wanted.shape) &&
        program.target.overlaps.includes(
            wanted.overlaps.involving(program.program.writable_buffers()))) {
      best = &program;
      best_generation = candidate;
    }
  }
  return best;
}

}  // namespace detail

std::vector<std::string> default_precompile_targets() {
  std::string cpu = detail::portable_cpus().front().name;
  for (const detail::PortableCpu& level : detail::portable_cpus()) {
    if (level.common && level.runs_here) cpu = level.name;
  }
  return {cpu, "sm_75"};
}

}  // namespace ingot
