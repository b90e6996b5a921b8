#include <utility>

#include "ingot/ingot.hpp"
#include "runner.hpp"

namespace bench {
namespace {

class IngotRunner : public Runner {
 public:
  IngotRunner(const ingot::Device& device, const Workload& workload, bool sanitize = false)
      : stream_(device.new_stream({.sanitize = sanitize})) {
    for (const Values& values : workload.buffers) {
      arrays_.push_back(
          ingot::array_from_bytes(stream_, values.bytes(), {values.size()}, values.dtype()));
    }
  }

  void wait() override { stream_.synchronize(); }

  std::vector<std::byte> read(std::size_t buffer) override {
    return stream_.read_bytes(arrays_[buffer]);
  }

  Seconds time(int launches) override {
    if (stream_.device().kind() == ingot::DeviceKind::cpu) return Runner::time(launches);
    const ingot::Event start = stream_.record_event();
    enqueue(launches);
    return elapsed(start, stream_.record_event());
  }

 protected:
  ingot::Stream stream_;
  std::vector<ingot::Array> arrays_;
};

class GeneralRunner : public IngotRunner {
 public:
  GeneralRunner(const ingot::Device& device, const ingot::Function& function,
                const Workload& workload, bool sanitize = false)
      : IngotRunner(device, workload, sanitize), plan_(function.prepare(device, bind(workload))) {}

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) plan_.dispatch(stream_);
  }

 private:
  [[nodiscard]] ingot::Dispatch bind(const Workload& workload) const {
    ingot::Dispatch dispatch(ingot::Threadgroups(workload.groups[0], workload.groups[1]),
                             {workload.group_size[0], workload.group_size[1]});
    std::uint32_t index = 0;
    for (const auto [width, height] : workload.images) {
      dispatch.texture(index,
                       ingot::Texture::view(reshape(stream_, arrays_[index], {height, width, 4})));
      ++index;
    }
    const std::span buffers = std::span(arrays_).subspan(std::exchange(index, 0));
    for (const ingot::Array& array : buffers) dispatch.buffer(index++, array);
    for (const std::uint32_t scalar : workload.scalars) dispatch.value(index++, scalar);
    return dispatch;
  }

  ingot::PreparedDispatch plan_;
};

class CompiledRunner final : public GeneralRunner {
 public:
  using GeneralRunner::GeneralRunner;

  void enqueue(int launches) override {
    for (int i = 0; i < launches; i += kOverheadBatch) batch_(stream_, {});
  }

 private:
  ingot::Compiled<0, 1> batch_ = ingot::compile<0, 1>(stream_, [this](const ingot::Stream&) {
    GeneralRunner::enqueue(kOverheadBatch);
    return arrays_[0];
  });
};

/// For kernels whose only argument is one buffer.
class AliasingRunner final : public IngotRunner {
 public:
  AliasingRunner(const ingot::Device& device, const ingot::Function& function,
                 const Workload& workload)
      : IngotRunner(device, workload),
        plan_(function.prepare_aliasing<1, 1>(device, describe(workload))) {}

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) plan_.dispatch(stream_, {arrays_[0]});
  }

 private:
  static ingot::AliasingDispatch describe(const Workload& workload) {
    const auto [width, height] = workload.group_size;
    return ingot::AliasingDispatch({0})
        .grid({workload.groups[0] * width, workload.groups[1] * height})
        .threadgroup({width, height});
  }

  ingot::PreparedAliasing<1, 1> plan_;
};

class IngotPlatform final : public Platform {
 public:
  IngotPlatform(const ingot::Device& device, Plan plan, const std::filesystem::path& source)
      : device_(device), plan_(plan), library_(ingot::Library::from_file(source)) {}

  [[nodiscard]] std::string description() const override { return device_.description(); }

  std::unique_ptr<Runner> load(const char* kernel, const Workload& workload) override {
    const ingot::Function function = library_.function(kernel);
    if (plan_ == Plan::compiled)
      return std::make_unique<CompiledRunner>(device_, function, workload);
    if (plan_ == Plan::aliasing) {
      return std::make_unique<AliasingRunner>(device_, function, workload);
    }
    return std::make_unique<GeneralRunner>(device_, function, workload, plan_ == Plan::sanitized);
  }

  std::unique_ptr<Runner> compile(const std::string& source, const char* kernel,
                                  const Workload& workload) override {
    return std::make_unique<GeneralRunner>(
        device_, ingot::Library::from_source(source).function(kernel), workload);
  }

 private:
  ingot::Device device_;
  Plan plan_;
  ingot::Library library_;
};

}  // namespace

std::unique_ptr<Platform> open_ingot(const ingot::Device& device, Plan plan,
                                     const std::filesystem::path& data) {
  return std::make_unique<IngotPlatform>(device, plan, data / "kernels.metal");
}

}  // namespace bench
