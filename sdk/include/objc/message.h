// Sending a message. Cast these to the method's own type before you call them.
#pragma once

#include <objc/runtime.h>

OBJC_EXPORT void objc_msgSend(void);
/// For a result that goes through memory, and one of `long double`, on x86-64.
OBJC_EXPORT void objc_msgSend_stret(void);
OBJC_EXPORT void objc_msgSend_fpret(void);
