// metal-cpp's layers name this type.
#pragma once

typedef struct CGColorSpace* CGColorSpaceRef;
