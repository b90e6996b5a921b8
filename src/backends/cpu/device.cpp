#include "backends/cpu/device.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "backends/cpu/blas.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cpu/image.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/queue.hpp"
#include "support/host_cpu.hpp"
#include "support/platform.hpp"

namespace ingot::backend::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  [[nodiscard]] std::string description() const override {
    const int threads = thread_count();
    const std::string name = detail::processor_name();
    return fmt::format("{}, {} thread{}", name.empty() ? "CPU" : name, threads,
                       threads == 1 ? "" : "s");
  }

  [[nodiscard]] std::size_t memory_bytes() const override {
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? static_cast<std::size_t>(pages) * page_bytes() : 0;
  }

  [[nodiscard]] int processor_count() const override { return thread_count(); }

  [[nodiscard]] Strengths strengths() const override {
    return {.many_threads = false,
            .wide_accesses = false,
            .narrow_products = false,
            .pair_products = detail::has_pair_products(),
            .matrix_unit = detail::has_matrix_unit()};
  }

  Address allocate(std::size_t bytes) override { return allocate_buffer(bytes); }
  void release(Address address, std::size_t bytes) noexcept override {
    release_buffer(address, bytes);
  }
  void copy_now(Location destination, Location source, std::size_t bytes) override {
    copy_bytes(to_pointer(destination.address), to_pointer(source.address), bytes);
  }

  std::unique_ptr<Queue> new_queue() override { return make_queue(*this); }

  [[nodiscard]] protocol::Target target() const override {
    protocol::Target target;
    target.architecture = protocol::Architecture::cpu;
    return target;
  }

  [[nodiscard]] protocol::LaunchShape launch_shape(
      const protocol::Geometry& geometry) const override {
    return protocol::cpu_launch_shape(geometry);
  }

  std::unique_ptr<Kernel> load(const protocol::Program& program) override {
    return std::make_unique<Image>(program);
  }

  std::shared_ptr<const Routine> plan_matmul(const MatmulProblem& problem) override {
    return plan_blas_matmul(problem);
  }
};

}  // namespace

std::unique_ptr<Device> open_device() { return std::make_unique<CpuDevice>(); }

}  // namespace ingot::backend::cpu
