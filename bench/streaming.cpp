#include "streaming.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "ingot/ingot.hpp"
#include "measure.hpp"
#include "verify.hpp"

namespace bench {
namespace {

constexpr double kLeastShareOfCopy = 0.9;

/// In Ingot's buffers, so that both sides have the same kind of pages.
class ThreadedCopy final : public Runner {
 public:
  explicit ThreadedCopy(std::size_t bytes)
      : from_(ingot::Device::cpu(), bytes), to_(ingot::Device::cpu(), bytes) {
    std::memset(start_of(from_), 1, bytes);
  }

  void enqueue(int launches) override {
    const std::size_t bytes = from_.size();
    const std::size_t parts = tbb::this_task_arena::max_concurrency();
    for (int i = 0; i < launches; ++i) {
      tbb::parallel_for(std::size_t{0}, parts, [&](std::size_t part) {
        const std::size_t first = bytes * part / parts;
        std::memcpy(start_of(to_) + first, start_of(from_) + first,
                    bytes * (part + 1) / parts - first);
      });
    }
  }

  void wait() override {}

  std::vector<std::byte> read(std::size_t /*buffer*/) override {
    return {start_of(to_), start_of(to_) + to_.size()};
  }

 private:
  static std::byte* start_of(const ingot::Buffer& buffer) {
    return reinterpret_cast<std::byte*>(buffer.native_handle());
  }

  ingot::Buffer from_;
  ingot::Buffer to_;
};

Figure compare(benchmark::State& state, const Kernel& kernel, const std::filesystem::path& data) {
  const Workload workload = kernel.make_workload(Scale::gpu);
  const auto platform = open_ingot(ingot::Device::cpu(), Plan::general, data);
  const auto ours = platform->load(kernel.name, workload);
  verify(*ours, workload, "Ingot");
  const std::size_t copied = kernel.streams * workload.buffers.front().bytes().size() / 2;
  ThreadedCopy theirs(copied);
  verify(theirs,
         {.buffers = {Values::zeros(ingot::DType::uint32, 1)},
          .expectations = {{0, [](std::size_t) { return 0x01010101; }}}},
         "memcpy");
  return measure(state, Measure::kernel, Scale::cpu, *ours, &theirs)
      .figure(kernel.name, kLeastShareOfCopy);
}

}  // namespace

void register_streaming(const std::filesystem::path& data, Report& report) {
  Table& table = report.add_table(
      {"cpu/streaming", ingot::Device::cpu().description(), "a threaded copy", Ratio::speed});
  for (const Kernel& kernel : timed_kernels()) {
    if (kernel.streams == 0) continue;
    report.add_case(table.id + "/" + kernel.name, kRounds, [=, &table](benchmark::State& state) {
      table.figures.push_back(compare(state, kernel, data));
    });
  }
}

}  // namespace bench
