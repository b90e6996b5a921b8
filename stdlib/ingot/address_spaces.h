// Support for accessors whose result lies in the address space of their object.
#pragma once

// Expands `define(qualifiers)` for every way to qualify an object.
// clang-format off
#define __INGOT_EACH_SPACE(define)              \
  define() define(const)                        \
  define(device) define(const device)           \
  define(threadgroup) define(const threadgroup) \
  define(constant)
// clang-format on
