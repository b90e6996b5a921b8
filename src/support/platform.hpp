// All that Linux and macOS do differently. The library, the compiler and the tests share it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <string>

namespace ingot::detail {

std::filesystem::path executable_path();
char** environment();
std::timespec modification_time(const struct stat& status);

/// The CPU's name, or nothing.
std::string processor_name();
/// Tells apart Arm CPUs with different instructions.
std::string arm_features();
/// Of this process, now.
std::uint64_t resident_bytes();
/// A hint, for a range of mapped pages.
void advise_huge_pages(void* start, std::size_t bytes);
/// Asks for AMX's registers, for all threads. Returns whether they were granted.
bool request_tile_registers();

/// The instruction at which a signal came, from the third argument of its handler.
std::uintptr_t interrupted_address(const void* context);

/// Two connected stream sockets that children do not inherit. False, with `errno`, on failure.
bool open_socket_pair(std::array<int, 2>& ends);

/// The name by which to load OpenBLAS.
const char* openblas_file();
/// Makes their symbols and classes known to the process. False if Metal is not to be used.
bool load_metal_frameworks();

}  // namespace ingot::detail
