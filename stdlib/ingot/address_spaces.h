// Support for accessors whose result lies in the address space of their object.
#ifndef __INGOT_ADDRESS_SPACES_H
#define __INGOT_ADDRESS_SPACES_H

// Expands `define(qualifiers)` for every way to qualify an object.
// clang-format off
#define __INGOT_EACH_SPACE(define)              \
  define() define(const)                        \
  define(device) define(const device)           \
  define(threadgroup) define(const threadgroup) \
  define(constant)
// clang-format on

#endif
