// The few names of Core Foundation that Metal's headers and programs use.
#pragma once

#include <Availability.h>
#include <Block.h>
#include <TargetConditionals.h>
#include <assert.h>
#include <ctype.h>
#include <dispatch/dispatch.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <objc/objc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef const void* CFTypeRef;
typedef const struct __CFString* CFStringRef;
typedef double CFTimeInterval;
typedef CFTimeInterval CFAbsoluteTime;
typedef long CFIndex;

OBJC_EXPORT CFTypeRef CFRetain(CFTypeRef object);
OBJC_EXPORT void CFRelease(CFTypeRef object);
/// Seconds since the start of 2001.
OBJC_EXPORT CFAbsoluteTime CFAbsoluteTimeGetCurrent(void);

#define CFSTR(text) ((CFStringRef)__builtin___CFStringMakeConstantString("" text ""))
