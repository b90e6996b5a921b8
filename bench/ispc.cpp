#include "ispc.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cstring>

#include "ingot/ingot.hpp"
#include "measure.hpp"
#include "shared_library.hpp"
#include "verify.hpp"

namespace bench {
namespace {

constexpr double kLeastMeanSpeed = 1;
constexpr double kLeastSpeed = 0.7;

/// As in kernels.ispc.
struct Launch {
  std::array<void*, 5> buffers;
  std::array<std::uint32_t, 4> scalars;
  std::uint32_t groups_x;
};

/// In Ingot's buffers and on its threads, so that only the code differs.
class IspcRunner final : public Runner {
 public:
  IspcRunner(const SharedLibrary& twins, const char* kernel, const Workload& workload)
      : kernel_(twins.find<decltype(kernel_)>(kernel)),
        groups_(static_cast<int>(workload.groups[0] * workload.groups[1])) {
    for (const Values& values : workload.buffers) {
      const ingot::Buffer& buffer =
          buffers_.emplace_back(ingot::Device::cpu(), values.bytes().size());
      launch_.buffers.at(buffers_.size() - 1) = std::memcpy(
          reinterpret_cast<void*>(buffer.native_handle()), values.bytes().data(), buffer.size());
    }
    std::ranges::copy(workload.scalars, launch_.scalars.begin());
    launch_.groups_x = workload.groups[0];
  }

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) {
      tbb::parallel_for(tbb::blocked_range(0, groups_), [&](const tbb::blocked_range<int>& part) {
        kernel_(&launch_, part.begin(), part.end());
      });
    }
  }

  void wait() override {}

  std::vector<std::byte> read(std::size_t buffer) override {
    const auto* start = static_cast<const std::byte*>(launch_.buffers.at(buffer));
    return {start, start + buffers_[buffer].size()};
  }

 private:
  void (*kernel_)(const Launch*, int first, int last);
  int groups_;
  std::vector<ingot::Buffer> buffers_;
  Launch launch_ = {};
};

/// Both gang sizes of the instruction set that Ingot uses.
std::array<const char*, 2> targets_of_this_cpu() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) return {"avx512skx-i32x8", "avx512skx-i32x16"};
  if (__builtin_cpu_supports("avx2")) return {"avx2-i32x8", "avx2-i32x16"};
#endif
  throw Unavailable("they need AVX2");
}

Figure compare(benchmark::State& state, const Kernel& kernel, std::span<const SharedLibrary> twins,
               const std::filesystem::path& data) {
  constexpr int kTrials = 9;
  const Workload workload = kernel.make_workload(Scale::cpu);
  std::vector<std::unique_ptr<Runner>> rivals;
  for (const SharedLibrary& library : twins) {
    verify(*rivals.emplace_back(std::make_unique<IspcRunner>(library, kernel.name, workload)),
           workload, "ISPC");
  }
  std::vector best(rivals.size(), Seconds::max());
  for (std::size_t trial = 0; trial < kTrials * rivals.size(); ++trial) {
    const std::size_t rival = trial % rivals.size();
    best[rival] = std::min(best[rival], rivals[rival]->time(3));
  }
  const auto platform = open_ingot(ingot::Device::cpu(), Plan::general, data);
  const auto ours = platform->load(kernel.name, workload);
  verify(*ours, workload, "Ingot");
  Runner* fastest = rivals[std::ranges::min_element(best) - best.begin()].get();
  return measure(state, Measure::kernel, Scale::cpu, *ours, fastest)
      .figure(kernel.name, kLeastSpeed);
}

}  // namespace

void register_ispc(const std::filesystem::path& data, Report& report) try {
  std::vector<SharedLibrary> twins;
  for (const char* target : targets_of_this_cpu()) {
    const std::filesystem::path file = data / fmt::format("{}.so", target);
    if (!exists(file)) throw Unavailable("built without ispc");
    twins.emplace_back(file.c_str());
  }
  Table& table = report.add_table(
      {"cpu/ispc", ingot::Device::cpu().description(), "ISPC", Ratio::speed, kLeastMeanSpeed});
  for (const Kernel& kernel : timed_kernels()) {
    report.add_case(table.id + "/" + kernel.name, kRounds, [=, &table](benchmark::State& state) {
      table.figures.push_back(compare(state, kernel, twins, data));
    });
  }
} catch (const Unavailable& reason) {
  fmt::print("Skipping the ISPC twins: {}\n", reason.what());
}

}  // namespace bench
