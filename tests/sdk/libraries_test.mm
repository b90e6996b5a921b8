#include <thread>

#include "sdk/fixture.hpp"

namespace ingot::test {
namespace {

using Libraries = MetalTest;

constexpr const char* kSpecialized = R"(
  constant int kTerm [[function_constant(3)]];
  constant float2 kPair [[function_constant(4)]];
  kernel void k(device int* x) { *x = kTerm + int(kPair.y); })";

TEST_F(Libraries, BadSourceGivesAnErrorWithItsLine) {
  NSError* error = nil;
  EXPECT_EQ([device_ newLibraryWithSource:@"\nkernel void k() { nothing(); }"
                                  options:nil
                                    error:&error],
            nil);
  EXPECT_TRUE([error.domain isEqual:MTLLibraryErrorDomain]);
  EXPECT_EQ(error.code, MTLLibraryErrorCompileFailure);
  EXPECT_THAT(error.localizedDescription.UTF8String, HasSubstr("program_source:2:"));
  EXPECT_EQ([library(kCommonKernels) newFunctionWithName:@"missing"], nil);
  EXPECT_EQ([device_ newLibraryWithFile:@"/nonexistent.metallib" error:&error], nil);
  EXPECT_EQ(error.code, MTLLibraryErrorFileNotFound);
}

TEST_F(Libraries, OptionsReachTheCompiler) {
  MTLCompileOptions* options = [MTLCompileOptions new];
  options.preprocessorMacros = @{@"A" : @20, @"B" : @"3 * 4"};
  options.languageVersion = MTLLanguageVersion3_2;
  id<MTLLibrary> made = [device_
      newLibraryWithSource:@"kernel void k(device int* x) { *x = A + B + __METAL_VERSION__; }"
                   options:options
                     error:nil];
  const id<MTLBuffer> x = buffer({0});
  run([&](Compute encoder) {
    [encoder setComputePipelineState:
                 [device_ newComputePipelineStateWithFunction:[made newFunctionWithName:@"k"]
                                                        error:nil]];
    [encoder setBuffer:x offset:0 atIndex:0];
    dispatch(encoder, 1);
  });
  EXPECT_THAT(read(x), ElementsAre(352));
}

TEST_F(Libraries, ConstantsSpecializeOrGiveAnError) {
  const id<MTLLibrary> made = library(kSpecialized);
  NSError* error = nil;
  id<MTLFunction> plain = [made newFunctionWithName:@"k"];
  EXPECT_EQ(plain.functionConstantsDictionary[@"kPair"].type, MTLDataTypeFloat2);
  EXPECT_EQ([device_ newComputePipelineStateWithFunction:plain error:&error], nil);
  EXPECT_THAT(error.localizedDescription.UTF8String, HasSubstr("kTerm"));

  MTLFunctionConstantValues* values = [MTLFunctionConstantValues new];
  const float pair[] = {1, 30};
  const int term = 12;
  [values setConstantValue:pair type:MTLDataTypeFloat2 withName:@"kPair"];
  [values setConstantValue:pair type:MTLDataTypeFloat atIndex:3];
  EXPECT_EQ([made newFunctionWithName:@"k" constantValues:values error:&error], nil);
  EXPECT_THAT(error.localizedDescription.UTF8String, HasSubstr("has type int"));

  [values setConstantValue:&term type:MTLDataTypeInt atIndex:3];
  const id<MTLBuffer> x = buffer({0});
  run([&](Compute encoder) {
    [encoder setComputePipelineState:
                 [device_ newComputePipelineStateWithFunction:[made newFunctionWithName:@"k"
                                                                         constantValues:values
                                                                                  error:nil]
                                                        error:nil]];
    [encoder setBuffer:x offset:0 atIndex:0];
    dispatch(encoder, 1);
  });
  EXPECT_THAT(read(x), ElementsAre(42));
}

TEST_F(Libraries, APipelineDescribesItself) {
  id<MTLFunction> function = [library(R"(
    [[max_total_threads_per_threadgroup(128)]]
    kernel void k(device float4* out [[buffer(2)]], constant int& idle [[buffer(5)]],
                  texture3d<half> volume, uint i [[thread_index_in_threadgroup]]) {
      threadgroup float shared[64];
      shared[i] = volume.get_width();
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[i] = shared[63 - i];
    })") newFunctionWithName:@"k"];
  MTLComputePipelineReflection* reflection = nil;
  id<MTLComputePipelineState> made =
      [device_ newComputePipelineStateWithFunction:function
                                           options:MTLPipelineOptionBindingInfo
                                        reflection:&reflection
                                             error:nil];
  EXPECT_EQ(made.maxTotalThreadsPerThreadgroup, 128);
  EXPECT_EQ(made.staticThreadgroupMemoryLength, 256);
  ASSERT_EQ(reflection.bindings.count, 3);
  NSArray<MTLArgument*>* arguments = reflection.arguments;
  EXPECT_STREQ(arguments[0].name.UTF8String, "out");
  EXPECT_EQ(arguments[0].index, 2);
  EXPECT_EQ(arguments[0].bufferDataType, MTLDataTypeFloat4);
  EXPECT_EQ(arguments[0].access, MTLBindingAccessReadWrite);
  EXPECT_FALSE(arguments[1].used);
  EXPECT_TRUE(arguments[2].used);
  EXPECT_EQ(arguments[2].textureType, MTLTextureType3D);
}

TEST_F(Libraries, HandlersGetWhatWasCompiledInTheBackground) {
  dispatch_semaphore_t done = dispatch_semaphore_create(0);
  __block NSUInteger width = 0;
  [device_
      newLibraryWithSource:@"kernel void k() {}"
                   options:nil
         completionHandler:^(id<MTLLibrary> made, NSError*) {
           [device_
               newComputePipelineStateWithFunction:[made newFunctionWithName:made.functionNames[0]]
                                 completionHandler:^(id<MTLComputePipelineState> state, NSError*) {
                                   width = state.threadExecutionWidth;
                                   dispatch_semaphore_signal(done);
                                 }];
         }];
  dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER);
  EXPECT_EQ(width, 32);
}

TEST_F(Libraries, RenderingSaysThatItIsUnsupported) {
  const SEL render = sel_registerName("newRenderPipelineStateWithDescriptor:error:");
  EXPECT_FALSE([device_ respondsToSelector:render]);
  const auto send = reinterpret_cast<void (*)(id, SEL)>(
      class_getMethodImplementation(object_getClass(device_), render));
  EXPECT_DEATH(std::thread(send, device_, render).join(),
               "newRenderPipelineStateWithDescriptor:error:. is unsupported");
}

}  // namespace
}  // namespace ingot::test
