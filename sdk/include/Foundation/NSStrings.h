#pragma once

#include <Foundation/NSBase.h>

typedef unsigned short unichar;
typedef NSUInteger NSStringEncoding;
enum : NSUInteger { NSASCIIStringEncoding = 1, NSUTF8StringEncoding = 4 };
typedef NS_OPTIONS(NSUInteger, NSStringCompareOptions) {
  NSCaseInsensitiveSearch = 1,
  NSLiteralSearch = 2,
  NSBackwardsSearch = 4,
};

/// Lengths and ranges count UTF-16 units. Only ASCII letters have a case.
INGOT_SDK_CLASS
@interface NSString : NSObject <NSCopying, NSMutableCopying> {
 @package
  // Clang lays a literal out like this.
  int _flags;
  const char* _bytes;
  NSUInteger _count;
}
+ (instancetype)string;
+ (instancetype)stringWithString:(NSString*)other;
+ (instancetype)stringWithUTF8String:(const char*)text;
+ (instancetype)stringWithCString:(const char*)text encoding:(NSStringEncoding)encoding;
+ (instancetype)stringWithFormat:(NSString*)format, ...;
+ (instancetype)stringWithContentsOfFile:(NSString*)path
                                encoding:(NSStringEncoding)encoding
                                   error:(NSError**)error;
+ (instancetype)stringWithContentsOfURL:(NSURL*)url
                               encoding:(NSStringEncoding)encoding
                                  error:(NSError**)error;
- (instancetype)initWithString:(NSString*)other;
- (instancetype)initWithUTF8String:(const char*)text;
- (instancetype)initWithCString:(const char*)text encoding:(NSStringEncoding)encoding;
- (instancetype)initWithBytes:(const void*)bytes
                       length:(NSUInteger)count
                     encoding:(NSStringEncoding)encoding;
- (instancetype)initWithBytesNoCopy:(void*)bytes
                             length:(NSUInteger)count
                           encoding:(NSStringEncoding)encoding
                       freeWhenDone:(BOOL)frees;
- (instancetype)initWithData:(NSData*)data encoding:(NSStringEncoding)encoding;
- (instancetype)initWithFormat:(NSString*)format, ...;
- (instancetype)initWithFormat:(NSString*)format arguments:(va_list)arguments;
- (instancetype)initWithContentsOfFile:(NSString*)path
                              encoding:(NSStringEncoding)encoding
                                 error:(NSError**)error;

@property(readonly) NSUInteger length;
@property(readonly) const char* UTF8String __attribute__((objc_returns_inner_pointer));
@property(readonly) int intValue;
@property(readonly) NSInteger integerValue;
@property(readonly) float floatValue;
@property(readonly) double doubleValue;
@property(readonly, copy) NSString* lowercaseString;
@property(readonly, copy) NSString* uppercaseString;
- (const char*)cStringUsingEncoding:(NSStringEncoding)encoding
    __attribute__((objc_returns_inner_pointer));
- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding;
- (NSData*)dataUsingEncoding:(NSStringEncoding)encoding;
- (unichar)characterAtIndex:(NSUInteger)index;
- (BOOL)isEqualToString:(NSString*)other;
- (NSComparisonResult)compare:(NSString*)other;
- (BOOL)hasPrefix:(NSString*)part;
- (BOOL)hasSuffix:(NSString*)part;
- (BOOL)containsString:(NSString*)part;
- (NSRange)rangeOfString:(NSString*)part;
- (NSRange)rangeOfString:(NSString*)part options:(NSStringCompareOptions)options;
- (NSString*)substringFromIndex:(NSUInteger)index;
- (NSString*)substringToIndex:(NSUInteger)index;
- (NSString*)substringWithRange:(NSRange)range;
- (NSString*)stringByAppendingString:(NSString*)other;
- (NSString*)stringByAppendingFormat:(NSString*)format, ...;
- (NSString*)stringByReplacingOccurrencesOfString:(NSString*)part withString:(NSString*)replacement;
- (NSArray<NSString*>*)componentsSeparatedByString:(NSString*)separator;
@end

@interface NSString (Paths)
+ (NSString*)pathWithComponents:(NSArray<NSString*>*)components;
@property(readonly) const char* fileSystemRepresentation __attribute__((objc_returns_inner_pointer))
;
@property(readonly, copy) NSString* lastPathComponent;
@property(readonly, copy) NSString* pathExtension;
@property(readonly, copy) NSString* stringByDeletingLastPathComponent;
@property(readonly, copy) NSString* stringByDeletingPathExtension;
@property(readonly, copy) NSString* stringByStandardizingPath;
- (NSString*)stringByAppendingPathComponent:(NSString*)component;
- (NSString*)stringByAppendingPathExtension:(NSString*)extension;
@end

INGOT_SDK_CLASS
@interface NSMutableString : NSString
- (void)appendString:(NSString*)other;
- (void)appendFormat:(NSString*)format, ...;
- (void)setString:(NSString*)other;
@end
