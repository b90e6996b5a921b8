#include <cuda.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <array>
#include <cstring>
#include <deque>

#include "runner.hpp"
#include "shared_library.hpp"

namespace bench {
namespace {

struct Driver {
  SharedLibrary library{"libcuda.so.1"};
  BENCH_IMPORT(cuArray3DCreate);
  BENCH_IMPORT(cuArrayDestroy);
  BENCH_IMPORT(cuCtxSetCurrent);
  BENCH_IMPORT(cuCtxSynchronize);
  BENCH_IMPORT(cuDeviceGet);
  BENCH_IMPORT(cuDeviceGetAttribute);
  BENCH_IMPORT(cuDevicePrimaryCtxRetain);
  BENCH_IMPORT(cuEventCreate);
  BENCH_IMPORT(cuEventElapsedTime);
  BENCH_IMPORT(cuEventRecord);
  BENCH_IMPORT(cuEventSynchronize);
  BENCH_IMPORT(cuGetErrorName);
  BENCH_IMPORT(cuInit);
  BENCH_IMPORT(cuLaunchKernel);
  BENCH_IMPORT(cuMemAlloc);
  BENCH_IMPORT(cuMemFree);
  BENCH_IMPORT(cuMemcpy2D);
  BENCH_IMPORT(cuMemcpyDtoH);
  BENCH_IMPORT(cuMemcpyHtoD);
  BENCH_IMPORT(cuModuleGetFunction);
  BENCH_IMPORT(cuModuleLoad);
  BENCH_IMPORT(cuModuleLoadData);
  BENCH_IMPORT(cuStreamCreate);
  BENCH_IMPORT(cuStreamSynchronize);
  BENCH_IMPORT(cuSurfObjectCreate);
  BENCH_IMPORT(cuSurfObjectDestroy);
  BENCH_IMPORT(cuTexObjectCreate);
  BENCH_IMPORT(cuTexObjectDestroy);

  void check(CUresult result, const char* action) const {
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    cuGetErrorName(result, &name);
    throw std::runtime_error(fmt::format("{} when {}", name ? name : "CUDA error", action));
  }
};

struct Nvrtc {
  static SharedLibrary open() try {
    return SharedLibrary(BENCH_NVRTC_PATH);
  } catch (const Unavailable&) {
    return SharedLibrary(fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000).c_str());
  }

  SharedLibrary library = open();
  BENCH_IMPORT(nvrtcCompileProgram);
  BENCH_IMPORT(nvrtcCreateProgram);
  BENCH_IMPORT(nvrtcDestroyProgram);
  BENCH_IMPORT(nvrtcGetCUBIN);
  BENCH_IMPORT(nvrtcGetCUBINSize);
  BENCH_IMPORT(nvrtcGetErrorString);

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
  }

  [[nodiscard]] std::string compile(const std::string& source, int capability) const {
    const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
    const std::array options = {architecture.c_str(), "--use_fast_math"};
    nvrtcProgram program = nullptr;
    check(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    check(nvrtcCompileProgram(program, options.size(), options.data()));
    std::size_t size = 0;
    check(nvrtcGetCUBINSize(program, &size));
    std::string binary(size, '\0');
    check(nvrtcGetCUBIN(program, binary.data()));
    check(nvrtcDestroyProgram(&program));
    return binary;
  }
};

/// What every runner shares. The driver frees it when the process ends.
struct Session {
  explicit Session(const std::filesystem::path& binary) {
    CUcontext context = nullptr;
    api.check(api.cuInit(0), "starting the driver");
    api.check(api.cuDeviceGet(&device, 0), "finding the GPU");
    api.check(api.cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
    api.check(api.cuCtxSetCurrent(context), "opening the GPU");
    api.check(api.cuModuleLoad(&kernels, binary.c_str()), "loading the kernels");
    api.check(api.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
    api.check(api.cuEventCreate(&start, CU_EVENT_DEFAULT), "creating an event");
    api.check(api.cuEventCreate(&end, CU_EVENT_DEFAULT), "creating an event");
  }

  [[nodiscard]] int capability() const {
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      api.check(api.cuDeviceGetAttribute(&value, which, device), "describing the GPU");
      return value;
    };
    return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  Driver api;
  CUdevice device = 0;
  CUmodule kernels = nullptr;
  CUstream stream = nullptr;
  CUevent start = nullptr;
  CUevent end = nullptr;
};

struct DeviceMemory {
  DeviceMemory(const Driver& driver, std::size_t bytes) : api(driver), size(bytes) {
    api.check(api.cuMemAlloc(&address, size), "allocating");
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { api.cuMemFree(address); }

  const Driver& api;
  std::size_t size;
  CUdeviceptr address = 0;
};

/// A CUDA array, whose layout suits the texture units, as both a texture and a surface.
struct DeviceImage {
  DeviceImage(const Driver& driver, ImageSize size, const Values& values, bool filters)
      : api(driver), size(size) {
    const CUDA_ARRAY3D_DESCRIPTOR layout{
        size.width, size.height, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, CUDA_ARRAY3D_SURFACE_LDST};
    api.check(api.cuArray3DCreate(&array, &layout), "allocating");
    CUDA_MEMCPY2D copy = whole_copy(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY);
    copy.srcHost = values.bytes().data();
    api.check(api.cuMemcpy2D(&copy), "writing");
    CUDA_RESOURCE_DESC resource{};
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array;
    CUDA_TEXTURE_DESC sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
    sampler.filterMode = filters ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
    sampler.flags = filters ? CU_TRSF_NORMALIZED_COORDINATES : 0;
    api.check(api.cuTexObjectCreate(&texture, &resource, &sampler, nullptr), "making a texture");
    api.check(api.cuSurfObjectCreate(&surface, &resource), "making a surface");
  }
  DeviceImage(const DeviceImage&) = delete;
  DeviceImage& operator=(const DeviceImage&) = delete;

  ~DeviceImage() {
    api.cuSurfObjectDestroy(surface);
    api.cuTexObjectDestroy(texture);
    api.cuArrayDestroy(array);
  }

  [[nodiscard]] CUDA_MEMCPY2D whole_copy(CUmemorytype from, CUmemorytype to) const {
    const std::size_t row_bytes = std::size_t{4} * size.width;
    CUDA_MEMCPY2D copy;
    std::memset(&copy, 0, sizeof copy);
    copy.srcMemoryType = from;
    copy.dstMemoryType = to;
    copy.srcArray = copy.dstArray = array;
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = row_bytes;
    copy.Height = size.height;
    return copy;
  }

  [[nodiscard]] std::vector<std::byte> read() const {
    CUDA_MEMCPY2D copy = whole_copy(CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST);
    std::vector<std::byte> bytes(copy.WidthInBytes * copy.Height);
    copy.dstHost = bytes.data();
    api.check(api.cuMemcpy2D(&copy), "reading");
    return bytes;
  }

  const Driver& api;
  ImageSize size;
  CUarray array = nullptr;
  CUtexObject texture = 0;
  CUsurfObject surface = 0;
};

class CudaRunner final : public Runner {
 public:
  CudaRunner(const Session& session, CUmodule module, const char* kernel, const Workload& workload)
      : session_(session),
        api_(session.api),
        groups_(workload.groups),
        group_size_(workload.group_size),
        scalars_(workload.scalars) {
    api_.check(api_.cuModuleGetFunction(&function_, module, kernel), "finding the kernel");
    for (const ImageSize size : workload.images) {
      const Values& values = workload.buffers[images_.size()];
      DeviceImage& image = images_.emplace_back(api_, size, values, workload.filters);
      arguments_.push_back(images_.size() == 1 ? &image.texture : &image.surface);
    }
    for (const Values& values : std::span(workload.buffers).subspan(images_.size())) {
      DeviceMemory& memory = buffers_.emplace_back(api_, values.bytes().size());
      api_.check(api_.cuMemcpyHtoD(memory.address, values.bytes().data(), memory.size), "writing");
      arguments_.push_back(&memory.address);
    }
    for (std::uint32_t& scalar : scalars_) arguments_.push_back(&scalar);
    // A copy from pageable memory may return early, and a non-blocking stream does not wait for it.
    api_.check(api_.cuCtxSynchronize(), "writing");
  }

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) {
      api_.check(
          api_.cuLaunchKernel(function_, groups_[0], groups_[1], 1, group_size_[0], group_size_[1],
                              1, 0, session_.stream, arguments_.data(), nullptr),
          "launching");
    }
  }

  void wait() override { api_.check(api_.cuStreamSynchronize(session_.stream), "waiting"); }

  std::vector<std::byte> read(std::size_t buffer) override {
    wait();
    if (buffer < images_.size()) return images_[buffer].read();
    buffer -= images_.size();
    std::vector<std::byte> bytes(buffers_[buffer].size);
    api_.check(api_.cuMemcpyDtoH(bytes.data(), buffers_[buffer].address, bytes.size()), "reading");
    return bytes;
  }

  Seconds time(int launches) override {
    api_.check(api_.cuEventRecord(session_.start, session_.stream), "recording an event");
    enqueue(launches);
    api_.check(api_.cuEventRecord(session_.end, session_.stream), "recording an event");
    api_.check(api_.cuEventSynchronize(session_.end), "waiting");
    float milliseconds = 0;
    api_.check(api_.cuEventElapsedTime(&milliseconds, session_.start, session_.end), "timing");
    return std::chrono::duration<float, std::milli>(milliseconds);
  }

 private:
  const Session& session_;
  const Driver& api_;
  CUfunction function_ = nullptr;
  std::array<std::uint32_t, 2> groups_;
  std::array<std::uint32_t, 2> group_size_;
  std::deque<DeviceImage> images_;
  std::deque<DeviceMemory> buffers_;
  std::vector<std::uint32_t> scalars_;
  std::vector<void*> arguments_;
};

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(const std::filesystem::path& binary) : session_(binary) {}

  [[nodiscard]] std::string description() const override {
    return fmt::format("nvcc {}.{} -O3 --use_fast_math", CUDA_VERSION / 1000,
                       CUDA_VERSION % 1000 / 10);
  }

  std::unique_ptr<Runner> load(const char* kernel, const Workload& workload) override {
    return std::make_unique<CudaRunner>(session_, session_.kernels, kernel, workload);
  }

  std::unique_ptr<Runner> compile(const std::string& source, const char* kernel,
                                  const Workload& workload) override {
    if (!nvrtc_) nvrtc_ = std::make_unique<Nvrtc>();
    const std::string binary = nvrtc_->compile(source, session_.capability());
    CUmodule module = nullptr;
    session_.api.check(session_.api.cuModuleLoadData(&module, binary.data()), "loading a kernel");
    return std::make_unique<CudaRunner>(session_, module, kernel, workload);
  }

 private:
  Session session_;
  std::unique_ptr<Nvrtc> nvrtc_;
};

}  // namespace

std::unique_ptr<Platform> open_cuda(const std::filesystem::path& data) {
  return std::make_unique<CudaPlatform>(data / "kernels.fatbin");
}

}  // namespace bench
