// A Metal program as it is written for a Mac.
#import <Metal/Metal.h>

int main(void) {
  @autoreleasepool {
    id<MTLDevice> device = MTLCreateSystemDefaultDevice();
    NSString* source = @"kernel void square(device float* x, uint i [[thread_position_in_grid]]) {"
                        "  x[i] *= x[i];"
                        "}";
    NSError* error = nil;
    id<MTLLibrary> library = [device newLibraryWithSource:source options:nil error:&error];
    id<MTLFunction> square = [library newFunctionWithName:@"square"];
    id<MTLComputePipelineState> pipeline =
        square ? [device newComputePipelineStateWithFunction:square error:&error] : nil;
    if (!pipeline) {
      NSLog(@"%@", error);
      return 1;
    }

    const float values[] = {1, 2, 3, 4};
    id<MTLBuffer> buffer = [device newBufferWithBytes:values
                                               length:sizeof values
                                              options:MTLResourceStorageModeShared];
    id<MTLCommandBuffer> commands = [[device newCommandQueue] commandBuffer];
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
    [encoder setComputePipelineState:pipeline];
    [encoder setBuffer:buffer offset:0 atIndex:0];
    [encoder dispatchThreads:MTLSizeMake(4, 1, 1) threadsPerThreadgroup:MTLSizeMake(4, 1, 1)];
    [encoder endEncoding];
    [commands commit];
    [commands waitUntilCompleted];

    const float* x = buffer.contents;
    printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);
  }
}
