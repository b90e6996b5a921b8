#include "metal/spy.hpp"

#include <Metal/Metal.h>

#include <map>
#include <mutex>
#include <utility>

namespace metal_spy {
namespace {

using LogHandler = void (^)(NSString*, NSString*, MTLLogLevel, NSString*);

struct Notes {
  Controls controls;
  std::recursive_mutex mutex;
  std::map<std::string, long> calls;
  std::map<std::string, long> alive;
  LogHandler log_handler;
};

[[clang::no_destroy]] Notes notes;
const char kFailure = 0;
const char kAwaited = 0;

/// Counts the calls of a method, and puts `hook(original, self, arguments...)` in its place. This
/// file has no automatic reference counting, so that results pass through whoever owns them.
template <class Result, class... Arguments, class Hook>
void wrap(const char* class_name, const char* selector, Hook /*hook*/) {
  static Result (*original)(id, SEL, Arguments...);
  Result (*const replacement)(id, SEL, Arguments...) = [](id self, SEL name,
                                                          Arguments... arguments) -> Result {
    {
      const std::lock_guard lock(notes.mutex);
      ++notes.calls[sel_getName(name)];
    }
    return Hook()([&] { return original(self, name, arguments...); }, self, arguments...);
  };
  Method method = class_getInstanceMethod(objc_getClass(class_name), sel_registerName(selector));
  original = reinterpret_cast<decltype(original)>(
      method_setImplementation(method, reinterpret_cast<IMP>(replacement)));
}

/// Each use has its own type of hook, and so its own place for the original.
template <class Result, class... Arguments, class Unique>
void count(const char* class_name, const char* selector, Unique /*unique*/) {
  wrap<Result, Arguments...>(class_name, selector,
                             [](const auto& original, auto...) { return original(); });
}

}  // namespace
}  // namespace metal_spy

/// Lives as long as the object that it is attached to.
@interface SpyTag : NSObject
@property const char* kind;
@end

@implementation SpyTag
- (void)dealloc {
  const std::lock_guard lock(metal_spy::notes.mutex);
  --metal_spy::notes.alive[_kind];
  [super dealloc];
}
@end

namespace metal_spy {
namespace {

id tagged(id object, const char* kind) {
  if (object == nil) return nil;
  SpyTag* tag = [[SpyTag new] autorelease];
  tag.kind = kind;
  objc_setAssociatedObject(object, kind, tag, OBJC_ASSOCIATION_RETAIN);
  const std::lock_guard lock(notes.mutex);
  ++notes.alive[kind];
  return object;
}

void watch_device() {
  constexpr const char* kDevice = "IngotMTLDevice";
  wrap<id, NSUInteger, NSUInteger>(
      kDevice, "newBufferWithLength:options:", [](const auto& original, auto...) {
        return tagged(original(), "MTLBuffer");
      });
  wrap<id, id, NSError**>(kDevice, "newComputePipelineStateWithFunction:error:",
                          [](const auto& original, id self, id function, NSError** error) {
                            (void)original;
                            MTLComputePipelineDescriptor* limited =
                                [[MTLComputePipelineDescriptor new] autorelease];
                            limited.computeFunction = function;
                            limited.maxTotalThreadsPerThreadgroup = controls().pipeline_threads;
                            return tagged([self newComputePipelineStateWithDescriptor:limited
                                                                              options:0
                                                                           reflection:nil
                                                                                error:error],
                                          "MTLComputePipelineState");
                          });
  wrap<id, NSString*, MTLCompileOptions*, NSError**>(
      kDevice, "newLibraryWithSource:options:error:",
      [](const auto& original, id, NSString* source, MTLCompileOptions* options,
         NSError** error) -> id {
        {
          const std::lock_guard lock(notes.mutex);
          controls().last_source = source.UTF8String;
          if ([source containsString:@"#include <ingot/"])
            std::abort();  // A Mac lacks those headers.
          controls().last_source_may_log = options.enableLogging;
          options.ingotStrict = controls().is_strict || [source hasPrefix:@"#line 1 \"/<ingot>/"] ||
                                [source hasPrefix:@"#line 1 \"transfers.metal"];
          if (const auto words = std::exchange(controls().next_compile_error, std::nullopt)) {
            *error = [NSError errorWithDomain:MTLLibraryErrorDomain
                                         code:MTLLibraryErrorCompileFailure
                                     userInfo:@{
                                       NSLocalizedDescriptionKey : @(words->c_str())
                                     }];
            return nil;
          }
        }
        return original();
      });
  wrap<void, LogHandler>("IngotMTLLogState",
                         "addLogHandler:", [](const auto&, id, LogHandler handler) {
                           const std::lock_guard lock(notes.mutex);
                           notes.log_handler = handler;
                         });
  wrap<void>("IngotMTLResidencySet", "commit", [](const auto& original, id<MTLResidencySet> self) {
    original();
    controls().wired_bytes = self.allocatedSize;
  });
}

/// A command buffer that is to fail runs no kernel and signals no event, as on a Mac it need not.
void watch_commands() {
  constexpr const char* kCommands = "IngotMTLCommandBuffer";
  const auto unless_failing = [](const auto& original, auto...) {
    if (!controls().next_command_error) original();
  };
  wrap<void, id, uint64_t>(kCommands, "encodeSignalEvent:value:", unless_failing);
  wrap<void, MTLSize, MTLSize>(
      "IngotMTLComputeCommandEncoder",
      "dispatchThreadgroups:threadsPerThreadgroup:", [](const auto& original, auto...) {
        if (!controls().next_command_error) original();
      });
  wrap<void, MTLSize, MTLSize>("IngotMTLComputeCommandEncoder",
                               "dispatchThreads:threadsPerThreadgroup:", unless_failing);
  wrap<void>(kCommands, "commit", [](const auto& original, id self) {
    if (const auto code = controls().next_command_error) {
      controls().next_command_error.reset();
      objc_setAssociatedObject(
          self, &kFailure,
          [NSError errorWithDomain:MTLCommandBufferErrorDomain
                              code:*code
                          userInfo:@{NSLocalizedDescriptionKey : @"as the test asked"}],
          OBJC_ASSOCIATION_RETAIN);
    }
    original();
  });
  wrap<id>(kCommands, "error", [](const auto& original, id self) {
    return objc_getAssociatedObject(self, &kFailure) ?: original();
  });
  wrap<MTLCommandBufferStatus>(kCommands, "status", [](const auto& original, id self) {
    const bool lags = controls().status_lags && objc_getAssociatedObject(self, &kAwaited) == nil;
    if (controls().seems_busy || lags) return MTLCommandBufferStatusScheduled;
    const MTLCommandBufferStatus status = original();
    return status == MTLCommandBufferStatusCompleted &&
                   objc_getAssociatedObject(self, &kFailure) != nil
               ? MTLCommandBufferStatusError
               : status;
  });
  wrap<void>(kCommands, "waitUntilCompleted", [](const auto& original, id self) {
    controls().seems_busy = false;
    original();
    if (controls().status_lags)
      objc_setAssociatedObject(self, &kAwaited, @YES, OBJC_ASSOCIATION_RETAIN);
  });
  wrap<uint64_t>("IngotMTLEvent", "signaledValue", [](const auto& original, id) -> uint64_t {
    return controls().seems_busy ? 0 : original();
  });
  count<void, id, uint64_t>(kCommands, "encodeWaitForEvent:value:", [] {});
  count<void, uint64_t>("IngotMTLEvent", "setSignaledValue:", [] {});
  count<void, id, id, id, id>("MPSMatrixMultiplication",
                              "encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:", [] {});
}

const bool is_watching = (watch_device(), watch_commands(), true);

}  // namespace

Controls& controls() { return notes.controls; }

long count_alive(const std::string& protocol) {
  const std::lock_guard lock(notes.mutex);
  return notes.alive[protocol];
}

long count_calls(const std::string& selector) {
  const std::lock_guard lock(notes.mutex);
  return notes.calls[selector];
}

void deliver_log_line(const std::string& text) {
  @autoreleasepool {
    notes.log_handler(@"", @"", MTLLogLevelInfo, @(text.c_str()));
  }
}

}  // namespace metal_spy
