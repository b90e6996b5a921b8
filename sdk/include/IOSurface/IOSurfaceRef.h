// metal-cpp's textures name this type.
#pragma once

#include <mach/mach.h>

typedef struct __IOSurface* IOSurfaceRef;
