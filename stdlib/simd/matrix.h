// A part of simd.h in Apple's library.
#include "simd.h"
