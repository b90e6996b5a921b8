// Foundation's macros, plain types and functions.
#pragma once

#include <CoreFoundation/CoreFoundation.h>
#include <objc/NSObject.h>

#define FOUNDATION_EXPORT OBJC_EXPORT
#define NS_INLINE static inline
#define NS_ENUM(type, name) \
  enum name : type name;    \
  enum name : type
#ifdef __cplusplus
// In C++, the union of two enumerators would not convert back to their enumeration.
#define NS_OPTIONS(type, name) \
  type name;                   \
  enum : type
#else
#define NS_OPTIONS(type, name) NS_ENUM(type, name)
#endif
#pragma clang diagnostic ignored "-Welaborated-enum-base"

#define NS_ASSUME_NONNULL_BEGIN _Pragma("clang assume_nonnull begin")
#define NS_ASSUME_NONNULL_END _Pragma("clang assume_nonnull end")
#define NS_DESIGNATED_INITIALIZER __attribute__((objc_designated_initializer))
#define NS_UNAVAILABLE __attribute__((unavailable))
#define NS_RETURNS_RETAINED __attribute__((ns_returns_retained))
#define NS_RETURNS_NOT_RETAINED __attribute__((ns_returns_not_retained))
#define NS_REQUIRES_NIL_TERMINATION __attribute__((sentinel(0, 1)))
#define NS_NOESCAPE __attribute__((noescape))
#define NS_VALID_UNTIL_END_OF_SCOPE __attribute__((objc_precise_lifetime))
#define NS_SWIFT_NAME(name)

#ifndef MIN
#define MIN(a, b)           \
  __extension__({           \
    __typeof__(a) _a = (a); \
    __typeof__(b) _b = (b); \
    _a < _b ? _a : _b;      \
  })
#endif
#ifndef MAX
#define MAX(a, b)           \
  __extension__({           \
    __typeof__(a) _x = (a); \
    __typeof__(b) _y = (b); \
    _x < _y ? _y : _x;      \
  })
#endif

#define NSIntegerMax LONG_MAX
#define NSIntegerMin LONG_MIN
#define NSUIntegerMax ULONG_MAX
static const NSInteger NSNotFound = NSIntegerMax;

typedef double NSTimeInterval;
typedef NS_ENUM(NSInteger, NSComparisonResult) {
  NSOrderedAscending = -1,
  NSOrderedSame,
  NSOrderedDescending,
};

typedef struct _NSRange {
  NSUInteger location, length;
} NSRange;

NS_INLINE NSRange NSMakeRange(NSUInteger location, NSUInteger length) {
  return (NSRange){location, length};
}
NS_INLINE NSUInteger NSMaxRange(NSRange range) { return range.location + range.length; }

#if __has_feature(objc_arc)
NS_INLINE CFTypeRef CFBridgingRetain(id object) { return (__bridge_retained CFTypeRef)object; }
NS_INLINE id CFBridgingRelease(CFTypeRef object) { return (__bridge_transfer id)object; }
#else
NS_INLINE CFTypeRef CFBridgingRetain(id object) { return (CFTypeRef)[object retain]; }
NS_INLINE id CFBridgingRelease(CFTypeRef object) { return [(id)object autorelease]; }
#endif

@class NSArray<ObjectType>, NSDictionary<KeyType, ObjectType>, NSData, NSError, NSURL;

/// Writes a line to standard error.
FOUNDATION_EXPORT void NSLog(NSString* format, ...);
FOUNDATION_EXPORT NSString* NSStringFromClass(Class cls);
FOUNDATION_EXPORT NSString* NSStringFromSelector(SEL selector);
FOUNDATION_EXPORT Class NSClassFromString(NSString* name);
FOUNDATION_EXPORT SEL NSSelectorFromString(NSString* name);

#define NSAssert(condition, ...)                                                               \
  do {                                                                                         \
    if (!(condition)) [NSException raise:NSInternalInconsistencyException format:__VA_ARGS__]; \
  } while (0)
#define NSCAssert NSAssert
#define NSParameterAssert(condition) NSAssert(condition, @"a parameter fails %s", #condition)

#if __has_feature(objc_arc)
__attribute__((unavailable("use @autoreleasepool")))
#endif
INGOT_SDK_CLASS @interface NSAutoreleasePool : NSObject
- (void)drain;
@end
