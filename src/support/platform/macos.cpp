#include <crt_externs.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <sys/ucontext.h>

#include "support/platform.hpp"

namespace ingot::detail {

std::filesystem::path executable_path() {
  std::uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.c_str());
}

bool request_tile_registers() { return false; }

std::uintptr_t interrupted_address(const void* context) {
  const auto& registers = static_cast<const ucontext_t*>(context)->uc_mcontext->__ss;
#ifdef __x86_64__
  return registers.__rip;
#else
  return __darwin_arm_thread_state64_get_pc(registers);
#endif
}

char** environment() { return *_NSGetEnviron(); }

std::timespec modification_time(const struct stat& status) { return status.st_mtimespec; }

std::string processor_name() {
  std::array<char, 256> name{};
  std::size_t size = name.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return name.data();
}

/// Each of Apple's chips has one set.
std::string arm_features() { return processor_name(); }

std::uint64_t resident_bytes() {
  mach_task_basic_info_data_t info{};
  mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
  task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&info), &count);
  return info.resident_size;
}

void advise_huge_pages(void* /*start*/, std::size_t /*bytes*/) {}

bool open_socket_pair(std::array<int, 2>& ends) {
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

/// Homebrew keeps it off the loader's path.
const char* openblas_file() { return "/opt/homebrew/opt/openblas/lib/libopenblas.0.dylib"; }

bool load_metal_frameworks() {
  for (const std::string name : {"Foundation", "Metal", "MetalPerformanceShaders"}) {
    dlopen(("/System/Library/Frameworks/" + name + ".framework/" + name).c_str(), RTLD_LAZY);
  }
  return true;
}

}  // namespace ingot::detail
