// The process, its clocks and its locks.
#include <QuartzCore/QuartzCore.h>
#include <mach/mach.h>
#include <sys/mman.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "sdk/foundation/support.hpp"

namespace sdk = ingot::sdk;

namespace {

using Seconds = std::chrono::duration<double>;

constexpr NSTimeInterval kFrom1970To2001 = 978307200;

}  // namespace

vm_size_t vm_page_size = sysconf(_SC_PAGESIZE);

CFAbsoluteTime CFAbsoluteTimeGetCurrent() {
  return Seconds(std::chrono::system_clock::now().time_since_epoch()).count() - kFrom1970To2001;
}
CFTimeInterval CACurrentMediaTime() {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
uint64_t mach_absolute_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int mach_timebase_info(mach_timebase_info_data_t* ratio) {
  *ratio = {1, 1};
  return KERN_SUCCESS;
}

kern_return_t vm_allocate(vm_map_t /*task*/, vm_address_t* address, vm_size_t bytes, int flags) {
  if ((flags & VM_FLAGS_ANYWHERE) == 0) return KERN_INVALID_ARGUMENT;
  void* pages =
      bytes == 0 ? nullptr
                 : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return KERN_NO_SPACE;
  *address = reinterpret_cast<vm_address_t>(pages);
  return KERN_SUCCESS;
}

kern_return_t vm_deallocate(vm_map_t /*task*/, vm_address_t address, vm_size_t bytes) {
  return bytes == 0 || munmap(reinterpret_cast<void*>(address), bytes) == 0 ? KERN_SUCCESS
                                                                            : KERN_INVALID_ARGUMENT;
}

@implementation NSProcessInfo

+ (NSProcessInfo*)processInfo {
  [[clang::no_destroy]] static NSProcessInfo* const info = [self new];
  return info;
}

- (NSArray<NSString*>*)arguments {
  NSData* line = sdk::read_file(@"/proc/self/cmdline", nullptr);
  if (line.length == 0) return @[ sdk::make_string(program_invocation_name) ];
  return [sdk::make_string({static_cast<const char*>(line.bytes), line.length - 1})
      componentsSeparatedByString:sdk::make_string({"\0", 1})];
}

- (NSDictionary<NSString*, NSString*>*)environment {
  NSMutableDictionary* variables = [NSMutableDictionary new];
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    variables[sdk::make_string(text.substr(0, equals))] = sdk::make_string(text.substr(equals + 1));
  }
  return variables;
}

- (NSString*)processName {
  return sdk::make_string(program_invocation_short_name);
}
- (int)processIdentifier {
  return getpid();
}
- (NSUInteger)processorCount {
  return std::thread::hardware_concurrency();
}
- (NSUInteger)activeProcessorCount {
  return self.processorCount;
}
- (unsigned long long)physicalMemory {
  return sysconf(_SC_PHYS_PAGES) * vm_page_size;
}
- (NSTimeInterval)systemUptime {
  return CACurrentMediaTime();
}
- (NSOperatingSystemVersion)operatingSystemVersion {
  return {26, 4, 0};
}

- (BOOL)isOperatingSystemAtLeastVersion:(NSOperatingSystemVersion)version {
  const auto [major, minor, patch] = self.operatingSystemVersion;
  return std::tie(major, minor, patch) >=
         std::tie(version.majorVersion, version.minorVersion, version.patchVersion);
}

@end

@implementation NSDate

+ (instancetype)date {
  return [self new];
}
+ (NSTimeInterval)timeIntervalSinceReferenceDate {
  return CFAbsoluteTimeGetCurrent();
}

+ (instancetype)dateWithTimeIntervalSinceNow:(NSTimeInterval)seconds {
  NSDate* date = [self new];
  date->_timeIntervalSinceReferenceDate += seconds;
  return date;
}

- (instancetype)init {
  _timeIntervalSinceReferenceDate = CFAbsoluteTimeGetCurrent();
  return self;
}

- (NSTimeInterval)timeIntervalSinceNow {
  return [self timeIntervalSinceDate:[NSDate new]];
}
- (NSTimeInterval)timeIntervalSince1970 {
  return _timeIntervalSinceReferenceDate + kFrom1970To2001;
}
- (NSTimeInterval)timeIntervalSinceDate:(NSDate*)other {
  return _timeIntervalSinceReferenceDate - other.timeIntervalSinceReferenceDate;
}

@end

@implementation NSThread
+ (void)sleepForTimeInterval:(NSTimeInterval)seconds {
  std::this_thread::sleep_for(Seconds(seconds));
}
@end

@implementation NSLock {
  std::mutex _mutex;
}
- (void)lock {
  _mutex.lock();
}
- (void)unlock {
  _mutex.unlock();
}
- (BOOL)tryLock {
  return _mutex.try_lock();
}
@end

@implementation NSRecursiveLock {
  std::recursive_mutex _mutex;
}
- (void)lock {
  _mutex.lock();
}
- (void)unlock {
  _mutex.unlock();
}
- (BOOL)tryLock {
  return _mutex.try_lock();
}
@end

@implementation NSCondition {
  std::mutex _mutex;
  std::condition_variable_any _changed;
}
- (void)lock {
  _mutex.lock();
}
- (void)unlock {
  _mutex.unlock();
}
- (void)wait {
  _changed.wait(_mutex);
}
- (void)signal {
  _changed.notify_one();
}
- (void)broadcast {
  _changed.notify_all();
}
@end
