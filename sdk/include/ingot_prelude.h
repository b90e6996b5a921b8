// Comes before each file of a program, with what code for a Mac takes for granted.
#pragma once

#if defined(__aarch64__) && !defined(__arm64__)
#define __arm64__ 1
#endif

// Apple's C++ library includes these from nearly every other header.
#if defined(__cplusplus) && !defined(__ASSEMBLER__)
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#endif
