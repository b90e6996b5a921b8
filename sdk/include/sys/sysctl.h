#pragma once

#include <objc/objc.h>

/// Knows `hw.memsize`, which is the Metal device's memory, `hw.pagesize`, and the counts of CPUs.
OBJC_EXPORT int sysctlbyname(const char* name, void* value, size_t* bytes, void* replacement,
                             size_t replacement_bytes);
