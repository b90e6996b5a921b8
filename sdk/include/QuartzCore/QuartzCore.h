// Only its clock, which is that of a command buffer's times.
#pragma once

#include <CoreFoundation/CoreFoundation.h>

OBJC_EXPORT CFTimeInterval CACurrentMediaTime(void);
