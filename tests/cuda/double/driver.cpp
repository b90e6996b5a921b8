// A stand-in for NVIDIA's driver, with one GPU of the architecture that `INGOT_DOUBLE_CAPABILITY`
// names. It gives each module that is loaded to `ptxas`, and runs nothing.
#include "backends/cuda/driver.hpp"

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/temporary_directory.hpp"

namespace ingot::backend::cuda {
namespace {

int capability() {
  const char* setting = std::getenv("INGOT_DOUBLE_CAPABILITY");
  return setting == nullptr ? 90 : std::stoi(setting);
}

template <class T>
Result answer(T* place, std::uintptr_t value) {
  *place = (T)value;
  return Result::success;
}

/// The options are a buffer for errors, and its size.
Result assemble(const void* ptx, bool links, void** options) {
  test::TemporaryDirectory folder;
  const std::string source = folder.write("kernel.ptx", static_cast<const char*>(ptx));
  const bool is_specific = std::string_view(static_cast<const char*>(ptx)).find(".target sm_90a") !=
                           std::string_view::npos;
  const auto run = [&](const char* tool, const std::string& arguments) {
    const std::string command = "'" +
                                std::filesystem::path(INGOT_PTXAS).replace_filename(tool).string() +
                                "' -arch=sm_" + std::to_string(capability()) +
                                (is_specific ? "a" : "") + arguments + " 2>'" + source + ".log'";
    // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
    return std::system(command.c_str()) == 0;
  };
  const std::string object = " '" + source + ".cubin'";
  if (run("ptxas", (links ? " -c '" : " '") + source + "' -o" + object) &&
      (!links || run("nvlink", object + " -o '" + source + ".linked'"))) {
    return Result::success;
  }
  std::ifstream(source + ".log")
      .read(static_cast<char*>(options[0]), reinterpret_cast<std::streamsize>(options[1]));
  return Result::invalid_ptx;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Result cuDriverGetVersion(int* version) { return answer(version, 13000); }
Result cuDeviceGetCount(int* count) { return answer(count, 1); }
Result cuDevicePrimaryCtxRetain(Context* context, DeviceHandle) { return answer(context, 1); }
Result cuDeviceTotalMem_v2(std::size_t* bytes, DeviceHandle) { return answer(bytes, 1ULL << 36); }

Result cuDeviceGetAttribute(int* value, DeviceAttribute which, DeviceHandle) {
  switch (which) {
    case DeviceAttribute::multiprocessor_count: return answer(value, 80);
    case DeviceAttribute::compute_capability_major: return answer(value, capability() / 10);
    case DeviceAttribute::compute_capability_minor: return answer(value, capability() % 10);
    default: return answer(value, 0);
  }
}

Result cuMemAlloc_v2(DevicePointer* address, std::size_t bytes) {
  constexpr std::size_t kAlignment = 512;
  static std::atomic<DevicePointer> next = 1ULL << 40;
  return answer(address, next.fetch_add((bytes / kAlignment + 1) * kAlignment));
}

Result cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  *memory = ::operator new(bytes);
  return Result::success;
}

Result cuMemFreeHost(void* memory) {
  ::operator delete(memory);
  return Result::success;
}

Result cuLinkCreate_v2(unsigned, JitOption*, void** options, LinkHandle* link) {
  return answer(link, reinterpret_cast<std::uintptr_t>(options));
}

Result cuLinkAddData_v2(LinkHandle link, LinkInput, const void* ptx, std::size_t, const char*,
                        unsigned, JitOption*, void**) {
  return assemble(ptx, /*links=*/true, reinterpret_cast<void**>(link));
}

/// What has been linked is null here.
Result cuModuleLoadDataEx(ModuleHandle* module, const void* ptx, unsigned, JitOption*,
                          void** options) {
  answer(module, 1);
  return ptx ? assemble(ptx, /*links=*/false, options) : Result::success;
}

/// The name has been through the assembler with the rest.
Result cuFuncSetAttribute(FunctionHandle, FunctionAttribute, int) { return Result::success; }

Result cuModuleGetFunction(FunctionHandle* function, ModuleHandle, const char*) {
  return answer(function, 1);
}
}
#pragma GCC visibility pop

}  // namespace ingot::backend::cuda
