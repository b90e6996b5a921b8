#include "compile_times.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "cold_cache.hpp"
#include "ingot/ingot.hpp"
#include "support/platform.hpp"
#include "verify.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::uint32_t kThreads = 256;
constexpr int kInstantiations = 2048;

constexpr std::string_view kMetal = R"(#include <metal_stdlib>
using namespace metal;
kernel void soften(device float* x, uint i [[thread_position_in_grid]]) {
  x[i] = SALT / (1.0f + exp(-x[i]));
})";
constexpr std::string_view kOpenCl = R"(kernel void soften(global float* x) {
  size_t i = get_global_id(0);
  x[i] = SALT / (1.0f + exp(-x[i]));
})";
constexpr std::string_view kCuda = R"(extern "C" __global__ void soften(float* x) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = SALT / (1.0f + expf(-x[i]));
})";
constexpr std::string_view kMetalTemplate = R"(#include <metal_stdlib>
using namespace metal;
template <int N>
kernel void soften(device float* x, uint i [[thread_position_in_grid]]) {
  x[i] = SALT / (1.0f + exp(N - x[i]));
}
#define INSTANTIATE(N) \
  template [[host_name("soften_" #N)]] kernel void soften<N>(device float*, uint);
)";

/// Ends up in the generated code, so that no cache, Ingot's or a driver's, has seen the kernel.
std::uint32_t new_salt() { return std::random_device()() % (1U << 23) + 1; }

std::string salted(std::string_view source, std::uint32_t salt) {
  return fmt::format("#define SALT {}.0f\n{}", salt, source);
}

Seconds first_launch(Platform& platform, std::string_view source, const char* kernel) {
  const std::uint32_t salt = new_salt();
  const std::string text = salted(source, salt);
  const Workload workload{.buffers = {Values::zeros(ingot::DType::float32, kThreads)},
                          .expectations = {{0, [=](std::size_t) { return salt / 2.0; }, 1e-5}}};
  return wall_time(
      [&] { verify(*platform.compile(text, kernel, workload), workload, platform.description()); });
}

using Pair = std::array<Seconds, 2>;

/// Times two things in turns, and compares their medians.
Figure compare(benchmark::State* state, std::string name, double limit, const auto& round) {
  std::vector<Pair> rounds;
  if (state == nullptr) rounds.push_back(round());
  while (state != nullptr && state->KeepRunning()) {
    state->SetIterationTime(rounds.emplace_back(round())[0].count());
  }
  const auto median = [&](std::size_t side) {
    std::ranges::sort(rounds, {}, [=](const Pair& times) { return times[side]; });
    return rounds[rounds.size() / 2][side] / 1ms;
  };
  const double reference = median(1);
  return {std::move(name), "ms", median(0), reference > 0 ? std::optional(reference) : std::nullopt,
          limit};
}

std::vector<Figure> one_of_many(benchmark::State* state, const CompileContext& context) {
  const ColdCache cache;
  const std::string alone = fmt::format("{}INSTANTIATE(0)\n", kMetalTemplate);
  std::string many = alone;
  for (int n = 1; n < kInstantiations; ++n) many += fmt::format("INSTANTIATE({})\n", n);
  return {compare(state, fmt::format("one kernel of {}, over it alone", kInstantiations), 3, [&] {
    return Pair{first_launch(context.ingot, many, "soften_0"),
                first_launch(context.ingot, alone, "soften_0")};
  })};
}

double compiler_megabytes(Scale scale) {
  const std::string command =
      fmt::format("'{}' {} {}", ingot::detail::executable_path().string(), kCompilerMemoryFlag,
                  scale == Scale::cpu ? ingot::default_precompile_targets().front() : "sm_90");
  // NOLINTNEXTLINE(bugprone-command-processor): no part of the command comes from outside.
  std::FILE* output = popen(command.c_str(), "r");
  std::array<char, 32> kibibytes{};
  const bool read =
      output != nullptr && std::fgets(kibibytes.data(), kibibytes.size(), output) != nullptr;
  if (output == nullptr || pclose(output) != 0 || !read)
    throw std::runtime_error("cannot run " + command);
  return std::stod(kibibytes.data()) * 1024 / 1e6;
}

std::vector<Figure> cold(benchmark::State* state, const CompileContext& context) {
  const ColdCache cache;
  const bool cpu = context.scale == Scale::cpu;
  Platform* peer = context.peer;
  const auto peer_time = [&]() -> Seconds {
    try {
      if (peer != nullptr) return first_launch(*peer, cpu ? kOpenCl : kCuda, "soften");
    } catch (const Unavailable& reason) {
      fmt::print("Skipping the peer's compiler: {}\n", reason.what());
      peer = nullptr;
    }
    return {};
  };
  return {compare(state, cpu ? "small kernel, over PoCL" : "small kernel, over NVRTC", 1,
                  [&] { return Pair{first_launch(context.ingot, kMetal, "soften"), peer_time()}; }),
          {"compiler's memory, over its budget", "MB", compiler_megabytes(context.scale), 300, 1}};
}

void run_to_end(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(),
                  ingot::detail::environment()) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error("cannot run " + command[0]);
  }
}

std::string npy_of_zeros() {
  const std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},)}}\n", kThreads);
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2}", '\0', static_cast<char>(header.size()), header) +
         std::string(kThreads * sizeof(float), '\0');
}

std::vector<Figure> warm(benchmark::State* state, const CompileContext& context) {
  const fs::path program = ingot::detail::executable_path().replace_filename("ingot");
  const std::string threads = std::to_string(kThreads);
  return {compare(state, "`ingot run` warm, over cold", 0.25, [&] {
    const ColdCache cache;
    const std::vector<std::string> command = {
        program,
        "run",
        cache.write("soften.metal", salted(kMetal, new_salt())),
        "soften",
        "--threads",
        threads,
        "--threadgroup",
        threads,
        "--buffer",
        "0=" + cache.write("x.npy", npy_of_zeros()),
        "--device",
        context.scale == Scale::cpu ? "cpu" : "gpu"};
    const Seconds cold_time = wall_time([&] { run_to_end(command); });
    return Pair{wall_time([&] { run_to_end(command); }), cold_time};
  })};
}

}  // namespace

const std::array<CompileCase, 3> kCompileCases = {
    {{"compile_one_of_many", one_of_many}, {"compile_cold", cold}, {"compile_warm", warm}}};

void print_compiler_memory(const std::string& target) {
  ingot::precompile(ingot::Library::from_source(salted(kMetal, new_salt())), {.targets = {target}});
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  fmt::print("{}\n", usage.ru_maxrss);
}

}  // namespace bench
