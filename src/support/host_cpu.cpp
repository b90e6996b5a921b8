#include "support/host_cpu.hpp"

#include <fmt/format.h>

#include <algorithm>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "support/lazy.hpp"
#include "support/platform.hpp"

namespace ingot::detail {
namespace {

#ifdef __x86_64__

std::string read_identity() {
  constexpr unsigned kModelLeaf = 1;
  std::string identity;
  for (const auto& [leaf, subleaf] :
       {std::pair{0U, 0U}, {kModelLeaf, 0U}, {7U, 0U}, {7U, 1U}, {0x80000001U, 0U}}) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
    // That register numbers the core which happens to ask.
    if (leaf == kModelLeaf) ebx = 0;
    identity += fmt::format("{:x} {:x} {:x} {:x} ", eax, ebx, ecx, edx);
  }
  // The operating system may have turned off registers that the hardware has.
  for (const PortableCpu& level : portable_cpus()) identity += level.runs_here ? '+' : '-';
  return identity;
}

/// How many of the levels from 2 on this CPU has.
int x86_levels() {
  __builtin_cpu_init();
  const bool v2 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool v3 = v2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return int{v2} + int{v3} + int{v4};
}

#else

std::string read_identity() { return arm_features(); }

int x86_levels() { return 0; }

#endif

std::vector<PortableCpu> detect_levels() {
  // Code follows its system's calling convention, so it runs on that system alone.
  const std::string_view system = INGOT_SYSTEM;
  const int x86 = system == "Linux-x86_64" ? x86_levels() : 0;
  return {{"x86-64-v2", x86 >= 1, true},
          {"x86-64-v3", x86 >= 2, true},
          {"x86-64-v4", x86 >= 3, false},
          {"aarch64", system == "Linux-aarch64", true},
          {"apple-m1", system == "Darwin-arm64", true}};
}

}  // namespace

const std::string& host_cpu_identity() {
  return process_wide([] { return read_identity(); });
}

const std::vector<PortableCpu>& portable_cpus() {
  return process_wide([] { return detect_levels(); });
}

bool runs_here(std::string_view level) {
  return std::ranges::any_of(
      portable_cpus(), [&](const PortableCpu& cpu) { return cpu.name == level && cpu.runs_here; });
}

bool has_pair_products() {
#ifdef __x86_64__
  return runs_here("x86-64-v4") && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_matrix_unit() {
#ifdef __x86_64__
  return has_pair_products() && __builtin_cpu_supports("amx-bf16");
#else
  return false;
#endif
}

bool enable_matrix_unit() {
  return process_wide([] { return !has_matrix_unit() || request_tile_registers(); });
}

}  // namespace ingot::detail
