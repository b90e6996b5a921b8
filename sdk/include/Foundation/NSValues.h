// Numbers, bytes, errors and exceptions.
#pragma once

#include <Foundation/NSStrings.h>

// Each row has the names of a type in a maker and in a getter, and the type.
#define INGOT_NUMBER_TYPES(X)                               \
  X(Char, char, signed char)                                \
  X(UnsignedChar, unsignedChar, unsigned char)              \
  X(Short, short, short)                                    \
  X(UnsignedShort, unsignedShort, unsigned short)           \
  X(Int, int, int)                                          \
  X(UnsignedInt, unsignedInt, unsigned)                     \
  X(Long, long, long)                                       \
  X(UnsignedLong, unsignedLong, unsigned long)              \
  X(LongLong, longLong, long long)                          \
  X(UnsignedLongLong, unsignedLongLong, unsigned long long) \
  X(Integer, integer, NSInteger)                            \
  X(UnsignedInteger, unsignedInteger, NSUInteger)           \
  X(Float, float, float)                                    \
  X(Double, double, double)                                 \
  X(Bool, bool, BOOL)

INGOT_SDK_CLASS
@interface NSNumber : NSObject <NSCopying>
// clang-format off
#define INGOT_DECLARE_NUMBER(Name, name, Type)        \
  + (NSNumber*)numberWith##Name:(Type)value;          \
  - (instancetype)initWith##Name:(Type)value;         \
  @property(readonly) Type name##Value;
// clang-format on
INGOT_NUMBER_TYPES(INGOT_DECLARE_NUMBER)
#undef INGOT_DECLARE_NUMBER
@property(readonly, copy) NSString* stringValue;
- (BOOL)isEqualToNumber:(NSNumber*)other;
- (NSComparisonResult)compare:(NSNumber*)other;
@end

INGOT_SDK_CLASS
@interface NSData : NSObject <NSCopying, NSMutableCopying>
+ (instancetype)data;
+ (instancetype)dataWithBytes:(const void*)bytes length:(NSUInteger)count;
+ (instancetype)dataWithContentsOfFile:(NSString*)path;
+ (instancetype)dataWithContentsOfURL:(NSURL*)url;
- (instancetype)initWithBytes:(const void*)bytes length:(NSUInteger)count;
@property(readonly) NSUInteger length;
@property(readonly) const void* bytes __attribute__((objc_returns_inner_pointer));
- (void)getBytes:(void*)destination length:(NSUInteger)count;
- (BOOL)isEqualToData:(NSData*)other;
- (BOOL)writeToFile:(NSString*)path atomically:(BOOL)atomically;
@end

INGOT_SDK_CLASS
@interface NSMutableData : NSData
+ (instancetype)dataWithLength:(NSUInteger)count;
@property NSUInteger length;
@property(readonly) void* mutableBytes __attribute__((objc_returns_inner_pointer));
- (void)appendBytes:(const void*)bytes length:(NSUInteger)count;
@end

typedef NSString *NSErrorDomain, *NSErrorUserInfoKey, *NSExceptionName;
FOUNDATION_EXPORT NSErrorDomain const NSCocoaErrorDomain;
FOUNDATION_EXPORT NSErrorDomain const NSPOSIXErrorDomain;
FOUNDATION_EXPORT NSErrorUserInfoKey const NSLocalizedDescriptionKey;
FOUNDATION_EXPORT NSErrorUserInfoKey const NSLocalizedFailureReasonErrorKey;
FOUNDATION_EXPORT NSErrorUserInfoKey const NSLocalizedRecoverySuggestionErrorKey;

INGOT_SDK_CLASS
@interface NSError : NSObject
+ (instancetype)errorWithDomain:(NSErrorDomain)domain
                           code:(NSInteger)code
                       userInfo:(NSDictionary<NSErrorUserInfoKey, id>*)details;
- (instancetype)initWithDomain:(NSErrorDomain)domain
                          code:(NSInteger)code
                      userInfo:(NSDictionary<NSErrorUserInfoKey, id>*)details;
@property(readonly, copy) NSErrorDomain domain;
@property(readonly) NSInteger code;
@property(readonly, copy) NSDictionary<NSErrorUserInfoKey, id>* userInfo;
@property(readonly, copy) NSString* localizedDescription;
@property(readonly, copy) NSString* localizedFailureReason;
@property(readonly, copy) NSString* localizedRecoverySuggestion;
@end

FOUNDATION_EXPORT NSExceptionName const NSGenericException;
FOUNDATION_EXPORT NSExceptionName const NSRangeException;
FOUNDATION_EXPORT NSExceptionName const NSInvalidArgumentException;
FOUNDATION_EXPORT NSExceptionName const NSInternalInconsistencyException;

INGOT_SDK_CLASS __attribute__((objc_exception))
@interface NSException : NSObject
+ (NSException*)exceptionWithName:(NSExceptionName)name
                           reason:(NSString*)reason
                         userInfo:(NSDictionary*)details;
@property(readonly, copy) NSExceptionName name;
@property(readonly, copy) NSString* reason;
@property(readonly, copy) NSDictionary* userInfo;
- (void)raise;
@end

@interface NSException (Formatting)
+ (void)raise:(NSExceptionName)name format:(NSString*)format, ...;
@end
