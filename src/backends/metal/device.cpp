#include "backends/metal/device.hpp"

#include <cstring>

#include "backends/metal/mps.hpp"
#include "backends/metal/queue.hpp"
#include "support/fail.hpp"

namespace ingot::backend::metal {
namespace {

class MetalDevice final : public Device {
 public:
  explicit MetalDevice(Object device) : device_(std::move(device)) {}

  [[nodiscard]] std::string problem() const {
    // From the M1 on, SIMD-groups have 32 lanes and matrices, and memory is the host's.
    if (!device::supports(device_, GpuFamily::apple7)) return "Ingot needs an Apple M1 or later";
    // Metal 3.2 and its math modes came with this method.
    if (!ns::responds_to(device_, device::new_residency_set.selector())) {
      return "Ingot needs macOS 15 or later";
    }
    return {};
  }

  [[nodiscard]] std::string description() const override {
    const Pool pool;
    return ns::utf8(device::name(device_));
  }

  [[nodiscard]] std::size_t memory_bytes() const override {
    const Pool pool;
    return device::working_set(device_);
  }

  /// Metal does not tell. Schedules only size their grids by it, so it is that of a mid-range chip.
  [[nodiscard]] int processor_count() const override { return 32; }
  [[nodiscard]] bool takes_null_buffers() const override { return false; }

  Address allocate(std::size_t bytes) override {
    const Pool pool;
    return memory_.allocate(bytes);
  }

  void release(Address address, std::size_t /*bytes*/) noexcept override {
    const Pool pool;
    memory_.release(address);
  }

  void copy_now(Location destination, Location source, std::size_t bytes) override {
    std::memcpy(on_host(destination), on_host(source), bytes);
  }

  void adopt_texture(Texture& texture, Address texels) override {
    const Pool pool;
    texture.native = std::make_unique<MetalTexture>(device_, texture, memory_.find(texels));
  }

  std::uint64_t sampler_id(std::uint64_t bits) override {
    const Pool pool;
    return texture::resource_id(samplers_.state_for(bits)).value;
  }

  bool set_wired_limit(std::size_t bytes) override {
    const Pool pool;
    memory_.set_wired_limit(bytes);
    return true;
  }

  [[nodiscard]] std::uintptr_t native_buffer(Address block, std::size_t /*offset*/) const override {
    return reinterpret_cast<std::uintptr_t>(memory_.find(block).buffer);
  }

  std::unique_ptr<Queue> new_queue() override {
    const Pool pool;
    return make_queue({this, device_, &memory_, &transfers_, &samplers_, memory_.residency_set()});
  }

  [[nodiscard]] protocol::Target target() const override {
    protocol::Target target;
    target.architecture = protocol::Architecture::metal;
    return target;
  }

  /// One pipeline serves every geometry.
  [[nodiscard]] protocol::LaunchShape launch_shape(
      const protocol::Geometry& /*geometry*/) const override {
    return {};
  }

  std::unique_ptr<Kernel> load(const protocol::Program& program) override {
    const Pool pool;
    return std::make_unique<Pipeline>(compiler_, program);
  }

  std::shared_ptr<const Routine> plan_matmul(const MatmulProblem& problem) override {
    const Pool pool;
    return plan_mps_matmul(device_, memory_, problem);
  }

 private:
  [[nodiscard]] void* on_host(Location location) const {
    return location.device == this ? memory_.find(location.address).contents
                                   : reinterpret_cast<void*>(location.address);
  }

  Object device_;
  Memory memory_{device_};
  Compiler compiler_{device_};
  Transfers transfers_{compiler_};
  Samplers samplers_{device_};
};

}  // namespace

bool lacks_metal_4() {
  return has_metal() && runtime().find_class("MTLTensorDescriptor") == nullptr;
}

std::vector<Gpu> find_gpus() {
  if (!has_metal()) return {};
  const Pool pool;
  // Asking for the default device would need CoreGraphics, which a command-line program lacks.
  const Object devices = Object::adopt(runtime().copy_all_devices());
  std::vector<Gpu> gpus;
  for (Count index = 0; devices != nullptr && index < ns::count(devices); ++index) {
    auto device = std::make_unique<MetalDevice>(ns::at(devices, index));
    std::string problem = device->problem();
    gpus.push_back({std::move(device), std::move(problem)});
  }
  if (gpus.empty()) detail::fail(ErrorKind::device_unavailable, "Metal reports no GPU");
  return gpus;
}

}  // namespace ingot::backend::metal
