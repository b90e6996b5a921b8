#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string_view>

#include "support/platform.hpp"

namespace ingot::detail {

std::filesystem::path executable_path() { return std::filesystem::canonical("/proc/self/exe"); }

bool request_tile_registers() {
#ifdef SYS_arch_prctl
  // Older systems' headers lack these names.
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

std::uintptr_t interrupted_address(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  return machine.gregs[REG_RIP];
#else
  return machine.pc;
#endif
}

char** environment() { return environ; }

std::timespec modification_time(const struct stat& status) { return status.st_mtim; }

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t separator = line.find(": ");
    if (line.starts_with("model name") && separator != std::string::npos) {
      return line.substr(separator + 2);
    }
  }
  return {};
}

std::string arm_features() {
  return std::to_string(getauxval(AT_HWCAP)) + " " + std::to_string(getauxval(AT_HWCAP2));
}

/// `getrusage` will not do, since it has only the peak, which starts at that of the parent.
std::uint64_t resident_bytes() {
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void advise_huge_pages(void* start, std::size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

bool open_socket_pair(std::array<int, 2>& ends) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
}

const char* openblas_file() { return "libopenblas.so.0"; }

/// The only Metal here is Ingot's own, which serves the Apple back end in its tests.
bool load_metal_frameworks() {
  const char* setting = std::getenv("INGOT_METAL_BACKEND");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace ingot::detail
