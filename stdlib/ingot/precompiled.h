// What the build precompiles, and so what every source sees. Library headers have macro guards
// because `#pragma once` would not recognize them at their installed paths.
#pragma once

#include "prelude.h"

#include <metal_stdlib>

#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>

#include "host_names.h"
#include "unavailable.h"

namespace __ingot {

// Nearly every kernel needs these, and here they are instantiated only once.
static_assert(sizeof(uint2) + sizeof(uint3) + sizeof(float2) + sizeof(float3) + sizeof(float4) +
                  sizeof(half4) + sizeof(int2) + sizeof(short2) >
              0);

}  // namespace __ingot
