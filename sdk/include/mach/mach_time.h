// A tick of this clock is a nanosecond.
#pragma once

#include <objc/objc.h>

typedef struct mach_timebase_info {
  uint32_t numer, denom;
} mach_timebase_info_data_t;

OBJC_EXPORT uint64_t mach_absolute_time(void);
OBJC_EXPORT int mach_timebase_info(mach_timebase_info_data_t* ratio);
