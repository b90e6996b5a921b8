#include <dlfcn.h>

#include <filesystem>

#include "sdk/foundation/support.hpp"
#include "support/platform.hpp"

namespace fs = std::filesystem;
namespace sdk = ingot::sdk;

NSString* const NSFileSize = @"NSFileSize";
NSString* const NSFileType = @"NSFileType";
NSString* const NSFileTypeRegular = @"NSFileTypeRegular";
NSString* const NSFileTypeDirectory = @"NSFileTypeDirectory";
NSString* const NSFileTypeSymbolicLink = @"NSFileTypeSymbolicLink";

namespace {

constexpr std::string_view kFileScheme = "file://";

id refuse_file(NSError** error, NSString* path, std::error_code cause) {
  sdk::set_error(error, NSPOSIXErrorDomain, cause.value(),
                 fmt::format("{}: {}", sdk::text_of(path), cause.message()));
  return nil;
}

}  // namespace

@implementation NSURL

+ (instancetype)fileURLWithPath:(NSString*)path {
  return [[self alloc] initFileURLWithPath:path];
}

+ (instancetype)URLWithString:(NSString*)text {
  std::string_view path = sdk::text_of(text);
  if (path.starts_with(kFileScheme)) path.remove_prefix(kFileScheme.size());
  return [self fileURLWithPath:sdk::make_string(path)];
}

- (instancetype)initFileURLWithPath:(NSString*)path {
  std::error_code cause;
  _path = sdk::make_string(fs::absolute(sdk::text_of(path), cause).native());
  return cause ? nil : self;
}

- (NSString*)absoluteString {
  return [sdk::make_string(kFileScheme) stringByAppendingString:_path];
}
- (NSString*)description {
  return self.absoluteString;
}
- (NSString*)lastPathComponent {
  return _path.lastPathComponent;
}
- (const char*)fileSystemRepresentation {
  return _path.UTF8String;
}
- (NSURL*)URLByDeletingLastPathComponent {
  return [NSURL fileURLWithPath:_path.stringByDeletingLastPathComponent];
}
- (NSURL*)URLByAppendingPathComponent:(NSString*)component {
  return [NSURL fileURLWithPath:[_path stringByAppendingPathComponent:component]];
}

@end

@implementation NSBundle

+ (NSBundle*)mainBundle {
  [[clang::no_destroy]] static NSBundle* const bundle = [self
      bundleWithPath:sdk::make_string(ingot::detail::executable_path().parent_path().native())];
  return bundle;
}

+ (NSArray<NSBundle*>*)allBundles {
  return @[ self.mainBundle ];
}
+ (NSArray<NSBundle*>*)allFrameworks {
  return @[];
}
+ (instancetype)bundleWithPath:(NSString*)path {
  return [[self alloc] initWithPath:path];
}

+ (NSBundle*)bundleForClass:(Class)cls {
  Dl_info image{};
  dladdr((__bridge void*)cls, &image);
  // For the program itself, the loader gives the name that it was called by.
  if (image.dli_fname == nullptr || image.dli_fname == std::string_view(program_invocation_name))
    return self.mainBundle;
  return [[self alloc] initWithURL:[NSURL fileURLWithPath:sdk::make_string(image.dli_fname)]
                                       .URLByDeletingLastPathComponent];
}

- (instancetype)initWithPath:(NSString*)path {
  std::error_code ignored;
  _bundlePath = [path copy];
  return fs::is_directory(sdk::text_of(path), ignored) ? self : nil;
}

- (instancetype)initWithURL:(NSURL*)url {
  return [self initWithPath:url.path];
}
- (NSString*)resourcePath {
  return _bundlePath;
}
- (NSString*)executablePath {
  return self == NSBundle.mainBundle ? sdk::make_string(ingot::detail::executable_path().native())
                                     : nil;
}
- (NSURL*)bundleURL {
  return [NSURL fileURLWithPath:_bundlePath];
}
- (NSURL*)resourceURL {
  return self.bundleURL;
}

- (NSString*)pathForResource:(NSString*)name ofType:(NSString*)extension {
  NSString* path = [_bundlePath stringByAppendingPathComponent:name];
  if (extension.length != 0) path = [path stringByAppendingPathExtension:extension];
  return [NSFileManager.defaultManager fileExistsAtPath:path] ? path : nil;
}

- (NSURL*)URLForResource:(NSString*)name withExtension:(NSString*)extension {
  NSString* path = [self pathForResource:name ofType:extension];
  return path == nil ? nil : [NSURL fileURLWithPath:path];
}

@end

@implementation NSFileManager

+ (NSFileManager*)defaultManager {
  [[clang::no_destroy]] static NSFileManager* const manager = [self new];
  return manager;
}

- (NSString*)currentDirectoryPath {
  return [NSURL fileURLWithPath:@"."].path.stringByDeletingLastPathComponent;
}
- (BOOL)fileExistsAtPath:(NSString*)path {
  return access(std::string(sdk::text_of(path)).c_str(), F_OK) == 0;
}
- (BOOL)isReadableFileAtPath:(NSString*)path {
  return access(std::string(sdk::text_of(path)).c_str(), R_OK) == 0;
}

- (BOOL)removeItemAtPath:(NSString*)path error:(NSError**)error {
  std::error_code cause;
  if (fs::remove_all(sdk::text_of(path), cause) == 0 && !cause)
    cause = std::make_error_code(std::errc::no_such_file_or_directory);
  if (cause) refuse_file(error, path, cause);
  return !cause;
}

- (NSDictionary<NSString*, id>*)attributesOfItemAtPath:(NSString*)path error:(NSError**)error {
  std::error_code cause;
  const fs::file_status status = fs::symlink_status(sdk::text_of(path), cause);
  if (cause) return refuse_file(error, path, cause);
  if (fs::is_symlink(status)) return @{NSFileType : NSFileTypeSymbolicLink};
  if (fs::is_directory(status)) return @{NSFileType : NSFileTypeDirectory};
  return
      @{NSFileType : NSFileTypeRegular, NSFileSize : @(fs::file_size(sdk::text_of(path), cause))};
}

- (NSString*)destinationOfSymbolicLinkAtPath:(NSString*)path error:(NSError**)error {
  std::error_code cause;
  const fs::path destination = fs::read_symlink(sdk::text_of(path), cause);
  return cause ? refuse_file(error, path, cause) : sdk::make_string(destination.native());
}

@end
