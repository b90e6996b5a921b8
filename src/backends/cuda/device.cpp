#include "backends/cuda/device.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <utility>

#include "backends/cuda/capture.hpp"
#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cudnn.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/memory.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/queue.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cuda {
namespace {

/// Volta brought the independently scheduled lanes and memory model that generated code relies on.
constexpr int kOldestCapability = 70;

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) {
    check(driver().device_get(&handle_, index), "identify the device");
    check(driver().driver_version(&driver_version_), "read the driver's version");
    capability_ = 10 * attribute(DeviceAttribute::compute_capability_major) +
                  attribute(DeviceAttribute::compute_capability_minor);
    memory_.emplace(index, attribute(DeviceAttribute::has_memory_pools) != 0);
    multiprocessors_ = attribute(DeviceAttribute::multiprocessor_count);
    has_warpgroups_ = protocol::has_warpgroups(processor(), driver_version_);
  }

  [[nodiscard]] std::string problem() const {
    if (capability_ >= kOldestCapability) return {};
    return fmt::format("it is sm_{}, and Ingot needs sm_{} or later", capability_,
                       kOldestCapability);
  }

  [[nodiscard]] std::string description() const override {
    std::array<char, 256> name{};
    check(driver().device_name(name.data(), name.size() - 1, handle_), "read the device's name");
    return fmt::format("{}, sm_{}, {} multiprocessors", name.data(), capability_, multiprocessors_);
  }

  [[nodiscard]] std::size_t memory_bytes() const override {
    std::size_t bytes = 0;
    check(driver().device_memory(&bytes, handle_), "read the memory's size");
    return bytes;
  }

  [[nodiscard]] int processor_count() const override { return multiprocessors_; }

  [[nodiscard]] Strengths strengths() const override { return {.warpgroups = has_warpgroups_}; }

  Address allocate(std::size_t bytes) override {
    const RelaxedScope scope(context());
    return memory_->allocate(bytes);
  }

  void release(Address address, std::size_t bytes) noexcept override {
    const RelaxedScope scope(context());
    memory_->release(address, bytes);
  }

  void copy_now(Location destination, Location source, std::size_t bytes) override {
    const RelaxedScope scope(context());
    check(driver().copy(destination.address, source.address, bytes, per_thread_stream()),
          "copy memory");
    check(driver().stream_synchronize(per_thread_stream()), "copy memory");
  }

  std::unique_ptr<Queue> new_queue() override { return make_queue(context()); }
  std::unique_ptr<Queue> adopt_queue(std::uintptr_t native_handle) override {
    return borrow_queue(context(), reinterpret_cast<StreamHandle>(native_handle));
  }
  std::unique_ptr<Queue> new_outside_queue() override { return make_outside_queue(context()); }

  [[nodiscard]] bool can_record() const override { return true; }
  std::unique_ptr<Recording> record(const Queue& player,
                                    const std::function<void(Queue&)>& work) override {
    return record_graph(context(), player, work);
  }

  [[nodiscard]] protocol::Target target() const override {
    protocol::Target target;
    target.architecture = protocol::Architecture::cuda;
    target.processor = processor();
    target.cuda_driver_version = static_cast<std::uint32_t>(driver_version_);
    return target;
  }

  [[nodiscard]] protocol::LaunchShape launch_shape(
      const protocol::Geometry& geometry) const override {
    return protocol::cuda_launch_shape(geometry);
  }

  std::unique_ptr<Kernel> load(const protocol::Program& program) override {
    return std::make_unique<Module>(context(), program);
  }

  std::shared_ptr<const Routine> plan_matmul(const MatmulProblem& problem) override {
    return cublas_.plan(context(), problem);
  }

  std::shared_ptr<const Routine> plan_attention(const AttentionProblem& problem) override {
    return cudnn_.plan(context(), problem);
  }

  void release_destroyed_graphs() noexcept override { cuda::release_destroyed_graphs(); }

  /// The primary context is the one that other CUDA libraries in the process share. It costs time
  /// and device memory, so listing devices does not create it.
  Context context() {
    return context_.get([&] {
      Context primary = nullptr;
      check(driver().retain_primary_context(&primary, handle_), "create a context");
      return primary;
    });
  }

 private:
  [[nodiscard]] std::string processor() const { return fmt::format("sm_{}", capability_); }

  [[nodiscard]] int attribute(DeviceAttribute which) const {
    int value = 0;
    check(driver().device_attribute(&value, which, handle_), "describe the device");
    return value;
  }

  DeviceHandle handle_ = 0;
  int driver_version_ = 0;
  int capability_ = 0;
  std::optional<Memory> memory_;
  int multiprocessors_ = 0;
  bool has_warpgroups_ = false;
  detail::Lazy<Context> context_;
  Cublas cublas_;
  Cudnn cudnn_;
};

}  // namespace

Context context_of(Device& device) {
  auto* gpu = dynamic_cast<CudaDevice*>(&device);
  return gpu != nullptr ? gpu->context() : nullptr;
}

std::vector<Gpu> find_gpus() {
  int count = 0;
  check(driver().device_count(&count), "count devices");
  if (count == 0) detail::fail(ErrorKind::device_unavailable, "the NVIDIA driver reports no GPU");
  std::vector<Gpu> gpus;
  for (int index = 0; index < count; ++index) {
    auto device = std::make_unique<CudaDevice>(index);
    std::string problem = device->problem();
    gpus.push_back({std::move(device), std::move(problem)});
  }
  return gpus;
}

}  // namespace ingot::backend::cuda
