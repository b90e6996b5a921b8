// What serves Xcode's tools on a Mac. Programs call it whether or not those are attached.
#include "sdk/metal/objects.hpp"

NSErrorDomain const MTLCaptureErrorDomain = @"MTLCaptureErrorDomain";

@implementation MTLCaptureDescriptor
@end

@interface IngotMTLCaptureScope : IngotMTLObject <MTLCaptureScope>
@end

@implementation IngotMTLCaptureScope
- (void)beginScope {
}
- (void)endScope {
}
@end

@implementation MTLCaptureManager
+ (MTLCaptureManager*)sharedCaptureManager {
  [[clang::no_destroy]] static MTLCaptureManager* const shared = [self new];
  return shared;
}

- (BOOL)isCapturing {
  return NO;
}
- (BOOL)supportsDestination:(MTLCaptureDestination)destination {
  return NO;
}
- (id<MTLCaptureScope>)newCaptureScopeWithDevice:(id<MTLDevice>)device {
  return [IngotMTLCaptureScope new];
}
- (id<MTLCaptureScope>)newCaptureScopeWithCommandQueue:(id<MTLCommandQueue>)queue {
  return [IngotMTLCaptureScope new];
}

- (BOOL)startCaptureWithDescriptor:(MTLCaptureDescriptor*)descriptor error:(NSError**)error {
  ingot::sdk::set_error(error, MTLCaptureErrorDomain, MTLCaptureErrorNotSupported,
                        "capturing is unsupported");
  return NO;
}

- (void)stopCapture {
}
@end
