// The tensor operations of Metal 4.
#ifndef __INGOT_METAL_PERFORMANCE_PRIMITIVES_H
#define __INGOT_METAL_PERFORMANCE_PRIMITIVES_H

#include "../ingot/products/convolution2d.h"
#include "../ingot/products/matmul2d.h"
#include "../ingot/products/reductions.h"

// This brings in only `mpp`, which a name of the user's own hides.
using namespace __ingot::__tensors;

#endif
