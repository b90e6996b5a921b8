// Files, the process, time and locks.
#pragma once

#include <Foundation/NSCollections.h>
#include <Foundation/NSValues.h>

/// Only those of files.
INGOT_SDK_CLASS
@interface NSURL : NSObject
+ (instancetype)fileURLWithPath:(NSString*)path;
+ (instancetype)URLWithString:(NSString*)text;
- (instancetype)initFileURLWithPath:(NSString*)path;
@property(readonly, copy) NSString* path;
@property(readonly, copy) NSString* absoluteString;
@property(readonly, copy) NSString* lastPathComponent;
@property(readonly, copy) NSURL* URLByDeletingLastPathComponent;
@property(readonly) const char* fileSystemRepresentation __attribute__((objc_returns_inner_pointer))
;
- (NSURL*)URLByAppendingPathComponent:(NSString*)component;
@end

/// A folder, which holds its resources itself: that of a program, or of a shared library.
INGOT_SDK_CLASS
@interface NSBundle : NSObject
@property(class, readonly) NSBundle* mainBundle;
@property(class, readonly) NSArray<NSBundle*>* allBundles;
@property(class, readonly) NSArray<NSBundle*>* allFrameworks;
+ (instancetype)bundleWithPath:(NSString*)path;
+ (NSBundle*)bundleForClass:(Class)cls;
- (instancetype)initWithPath:(NSString*)path;
- (instancetype)initWithURL:(NSURL*)url;
@property(readonly, copy) NSString* bundlePath;
@property(readonly, copy) NSString* resourcePath;
/// Only the main bundle has one.
@property(readonly, copy) NSString* executablePath;
@property(readonly, copy) NSURL* bundleURL;
@property(readonly, copy) NSURL* resourceURL;
- (NSString*)pathForResource:(NSString*)name ofType:(NSString*)extension;
- (NSURL*)URLForResource:(NSString*)name withExtension:(NSString*)extension;
@end

FOUNDATION_EXPORT NSString* const NSFileSize;
FOUNDATION_EXPORT NSString* const NSFileType;
FOUNDATION_EXPORT NSString* const NSFileTypeRegular;
FOUNDATION_EXPORT NSString* const NSFileTypeDirectory;
FOUNDATION_EXPORT NSString* const NSFileTypeSymbolicLink;

INGOT_SDK_CLASS
@interface NSFileManager : NSObject
@property(class, readonly) NSFileManager* defaultManager;
@property(readonly, copy) NSString* currentDirectoryPath;
- (BOOL)fileExistsAtPath:(NSString*)path;
- (BOOL)removeItemAtPath:(NSString*)path error:(NSError**)error;
- (BOOL)isReadableFileAtPath:(NSString*)path;
- (NSDictionary<NSString*, id>*)attributesOfItemAtPath:(NSString*)path error:(NSError**)error;
- (NSString*)destinationOfSymbolicLinkAtPath:(NSString*)path error:(NSError**)error;
@end

typedef struct {
  NSInteger majorVersion, minorVersion, patchVersion;
} NSOperatingSystemVersion;

INGOT_SDK_CLASS
@interface NSProcessInfo : NSObject
@property(class, readonly) NSProcessInfo* processInfo;
@property(readonly, copy) NSArray<NSString*>* arguments;
@property(readonly, copy) NSDictionary<NSString*, NSString*>* environment;
@property(readonly, copy) NSString* processName;
@property(readonly) int processIdentifier;
@property(readonly) NSUInteger processorCount;
@property(readonly) NSUInteger activeProcessorCount;
@property(readonly) unsigned long long physicalMemory;
@property(readonly) NSTimeInterval systemUptime;
/// The macOS whose Metal this follows.
@property(readonly) NSOperatingSystemVersion operatingSystemVersion;
- (BOOL)isOperatingSystemAtLeastVersion:(NSOperatingSystemVersion)version;
@end

INGOT_SDK_CLASS
@interface NSDate : NSObject
+ (instancetype)date;
+ (instancetype)dateWithTimeIntervalSinceNow:(NSTimeInterval)seconds;
@property(class, readonly) NSTimeInterval timeIntervalSinceReferenceDate;
@property(readonly) NSTimeInterval timeIntervalSinceReferenceDate;
@property(readonly) NSTimeInterval timeIntervalSinceNow;
@property(readonly) NSTimeInterval timeIntervalSince1970;
- (NSTimeInterval)timeIntervalSinceDate:(NSDate*)other;
@end

INGOT_SDK_CLASS
@interface NSThread : NSObject
+ (void)sleepForTimeInterval:(NSTimeInterval)seconds;
@end

INGOT_SDK_CLASS
@interface NSLock : NSObject
- (void)lock;
- (void)unlock;
- (BOOL)tryLock;
@end

INGOT_SDK_CLASS
@interface NSRecursiveLock : NSObject
- (void)lock;
- (void)unlock;
- (BOOL)tryLock;
@end

INGOT_SDK_CLASS
@interface NSCondition : NSObject
- (void)lock;
- (void)unlock;
- (void)wait;
- (void)signal;
- (void)broadcast;
@end
