// The type names that headers shared between host code and kernels use. Most need no header: see
// ingot/host_names.h.
#ifndef __INGOT_SIMD_SIMD_H
#define __INGOT_SIMD_SIMD_H

namespace simd = metal;

#endif
