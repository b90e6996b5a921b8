#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/format.h>

#include <array>
#include <fstream>
#include <sstream>
#include <type_traits>

#include "runner.hpp"
#include "shared_library.hpp"

namespace bench {
namespace {

struct OpenCl {
  SharedLibrary library{"libOpenCL.so.1"};
  BENCH_IMPORT(clBuildProgram);
  BENCH_IMPORT(clCreateBuffer);
  BENCH_IMPORT(clCreateCommandQueue);
  BENCH_IMPORT(clCreateContext);
  BENCH_IMPORT(clCreateImage);
  BENCH_IMPORT(clCreateKernel);
  BENCH_IMPORT(clCreateProgramWithSource);
  BENCH_IMPORT(clEnqueueNDRangeKernel);
  BENCH_IMPORT(clEnqueueReadBuffer);
  BENCH_IMPORT(clEnqueueReadImage);
  BENCH_IMPORT(clFinish);
  BENCH_IMPORT(clGetDeviceIDs);
  BENCH_IMPORT(clGetPlatformIDs);
  BENCH_IMPORT(clGetPlatformInfo);
  BENCH_IMPORT(clReleaseCommandQueue);
  BENCH_IMPORT(clReleaseContext);
  BENCH_IMPORT(clReleaseKernel);
  BENCH_IMPORT(clReleaseMemObject);
  BENCH_IMPORT(clReleaseProgram);
  BENCH_IMPORT(clSetKernelArg);
};

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) {
    throw std::runtime_error(fmt::format("OpenCL error {} when {}", status, action));
  }
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a function that returns a new object and takes a place for its status last.
template <class Handle>
Owned<Handle> create(const char* action, cl_int (*release)(Handle), auto function,
                     auto... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> object(function(arguments..., &status), release);
  check(status, action);
  return object;
}

class PoclRunner final : public Runner {
 public:
  PoclRunner(const OpenCl& api, cl_context context, cl_command_queue queue, Owned<cl_kernel> kernel,
             const Workload& workload)
      : api_(api), queue_(queue), kernel_(std::move(kernel)), images_(workload.images) {
    cl_uint index = 0;
    for (const Values& values : workload.buffers) {
      sizes_.push_back(values.bytes().size());
      buffers_.push_back(allocate(context, values, index));
      cl_mem buffer = buffers_.back().get();
      check(api.clSetKernelArg(kernel_.get(), index++, sizeof(cl_mem), &buffer), "binding");
    }
    for (const std::uint32_t& scalar : workload.scalars) {
      check(api.clSetKernelArg(kernel_.get(), index++, sizeof(scalar), &scalar), "binding");
    }
    for (std::size_t axis = 0; axis < 2; ++axis) {
      local_[axis] = workload.group_size[axis];
      global_[axis] = local_[axis] * workload.groups[axis];
    }
  }

  void enqueue(int launches) override {
    for (int i = 0; i < launches; ++i) {
      check(api_.clEnqueueNDRangeKernel(queue_, kernel_.get(), 2, nullptr, global_.data(),
                                        local_.data(), 0, nullptr, nullptr),
            "launching");
    }
  }

  void wait() override { check(api_.clFinish(queue_), "waiting"); }

  std::vector<std::byte> read(std::size_t buffer) override {
    std::vector<std::byte> bytes(sizes_[buffer]);
    if (buffer < images_.size()) {
      const std::array<std::size_t, 3> origin{};
      const std::array<std::size_t, 3> region{images_[buffer].width, images_[buffer].height, 1};
      check(api_.clEnqueueReadImage(queue_, buffers_[buffer].get(), CL_TRUE, origin.data(),
                                    region.data(), 0, 0, bytes.data(), 0, nullptr, nullptr),
            "reading");
      return bytes;
    }
    check(api_.clEnqueueReadBuffer(queue_, buffers_[buffer].get(), CL_TRUE, 0, bytes.size(),
                                   bytes.data(), 0, nullptr, nullptr),
          "reading");
    return bytes;
  }

 private:
  Owned<cl_mem> allocate(cl_context context, const Values& values, std::size_t index) const {
    constexpr cl_mem_flags kFlags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    auto* bytes = const_cast<std::byte*>(values.bytes().data());
    if (index >= images_.size()) {
      return create("allocating", api_.clReleaseMemObject, api_.clCreateBuffer, context, kFlags,
                    values.bytes().size(), bytes);
    }
    const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
    cl_image_desc image{};
    image.image_type = CL_MEM_OBJECT_IMAGE2D;
    image.image_width = images_[index].width;
    image.image_height = images_[index].height;
    return create("allocating", api_.clReleaseMemObject, api_.clCreateImage, context, kFlags,
                  &format, &image, bytes);
  }

  const OpenCl& api_;
  cl_command_queue queue_;
  Owned<cl_kernel> kernel_;
  std::vector<ImageSize> images_;
  std::vector<Owned<cl_mem>> buffers_;
  std::vector<std::size_t> sizes_;
  std::array<std::size_t, 2> global_{};
  std::array<std::size_t, 2> local_{};
};

class PoclPlatform final : public Platform {
 public:
  explicit PoclPlatform(const std::filesystem::path& source)
      : platform_(find_platform()),
        device_(find_device()),
        context_(create("creating a context", api_.clReleaseContext, api_.clCreateContext, nullptr,
                        1, &device_, nullptr, nullptr)),
        queue_(create("creating a queue", api_.clReleaseCommandQueue, api_.clCreateCommandQueue,
                      context_.get(), device_, 0)),
        program_(build(read_text(source))) {}

  [[nodiscard]] std::string description() const override {
    // For example "OpenCL 3.0 PoCL 3.1+debian  Linux, None+Asserts, ...".
    const std::string version = text_of(platform_, CL_PLATFORM_VERSION);
    return version.substr(0, version.find("  "));
  }

  std::unique_ptr<Runner> load(const char* kernel, const Workload& workload) override {
    return load_from(program_.get(), kernel, workload);
  }

  std::unique_ptr<Runner> compile(const std::string& source, const char* kernel,
                                  const Workload& workload) override {
    return load_from(build(source).get(), kernel, workload);
  }

 private:
  std::unique_ptr<Runner> load_from(cl_program program, const char* kernel,
                                    const Workload& workload) {
    return std::make_unique<PoclRunner>(
        api_, context_.get(), queue_.get(),
        create("finding the kernel", api_.clReleaseKernel, api_.clCreateKernel, program, kernel),
        workload);
  }

  [[nodiscard]] std::string text_of(cl_platform_id platform, cl_platform_info property) const {
    std::array<char, 1024> text{};
    check(api_.clGetPlatformInfo(platform, property, text.size(), text.data(), nullptr),
          "describing a platform");
    return text.data();
  }

  [[nodiscard]] cl_platform_id find_platform() const {
    cl_uint count = 0;
    if (api_.clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) {
      std::vector<cl_platform_id> platforms(count);
      check(api_.clGetPlatformIDs(count, platforms.data(), nullptr), "listing platforms");
      for (cl_platform_id platform : platforms) {
        if (text_of(platform, CL_PLATFORM_NAME) == "Portable Computing Language") return platform;
      }
    }
    throw Unavailable("PoCL is not among the installed OpenCL platforms");
  }

  [[nodiscard]] cl_device_id find_device() const {
    cl_device_id device = nullptr;
    check(api_.clGetDeviceIDs(platform_, CL_DEVICE_TYPE_CPU, 1, &device, nullptr),
          "finding the CPU");
    return device;
  }

  static std::string read_text(const std::filesystem::path& source) {
    std::ostringstream contents;
    if (!(contents << std::ifstream(source).rdbuf())) {
      throw std::runtime_error("cannot read " + source.string());
    }
    return contents.str();
  }

  [[nodiscard]] Owned<cl_program> build(const std::string& text) const {
    const char* pointer = text.c_str();
    auto program = create("loading the source", api_.clReleaseProgram,
                          api_.clCreateProgramWithSource, context_.get(), 1, &pointer, nullptr);
    check(
        api_.clBuildProgram(program.get(), 1, &device_, "-cl-fast-relaxed-math", nullptr, nullptr),
        "compiling the kernels");
    return program;
  }

  OpenCl api_;
  cl_platform_id platform_;
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_program> program_;
};

}  // namespace

std::unique_ptr<Platform> open_pocl(const std::filesystem::path& data) {
  return std::make_unique<PoclPlatform>(data / "kernels.cl");
}

}  // namespace bench
