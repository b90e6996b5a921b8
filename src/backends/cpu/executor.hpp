#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/image.hpp"
#include "backends/cpu/stopper.hpp"

namespace ingot::backend::cpu {

/// How many threads can run threadgroups at once.
int thread_count();

/// Does the calling thread's one-time setup for `execute`, which allocates, ahead of any launch.
void enlist_thread();

/// Runs every threadgroup of a launch and returns when all have finished. The calling thread takes
/// part, and works alone if that is quicker than waking the pool.
void execute(const Image& image, std::span<const std::byte> argument_block, Stopper& stopper);

/// As `memcpy` and `memset`, on several threads when that is faster.
void copy_bytes(std::byte* destination, const std::byte* source, std::size_t bytes);
void fill_bytes(std::byte* destination, std::byte value, std::size_t bytes);

}  // namespace ingot::backend::cpu
