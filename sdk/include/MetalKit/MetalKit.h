// Compute programs include this for Metal alone.
#pragma once

#include <Metal/Metal.h>
#include <simd/simd.h>
