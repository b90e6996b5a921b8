// Libraries, functions, pipelines and their reflection.
#pragma once

#include <Metal/MTLResources.h>

INGOT_SDK_CLASS
@interface MTLCompileOptions : NSObject <NSCopying>
@property(nonatomic, copy) NSDictionary<NSString*, NSObject*>* preprocessorMacros;
@property(nonatomic) BOOL fastMathEnabled;
@property(nonatomic) MTLMathMode mathMode;
@property(nonatomic) MTLMathFloatingPointFunctions mathFloatingPointFunctions;
@property(nonatomic) MTLLanguageVersion languageVersion;
@property(nonatomic) MTLLibraryOptimizationLevel optimizationLevel;
@property(nonatomic) BOOL enableLogging, preserveInvariance;
/// Not Metal's: refuses what only Ingot's compiler takes.
@property(nonatomic) BOOL ingotStrict;
@end

INGOT_SDK_CLASS
@interface MTLFunctionConstantValues : NSObject <NSCopying>
- (void)setConstantValue:(const void*)value type:(MTLDataType)type atIndex:(NSUInteger)index;
- (void)setConstantValue:(const void*)value type:(MTLDataType)type withName:(NSString*)name;
- (void)setConstantValues:(const void*)values type:(MTLDataType)type withRange:(NSRange)range;
- (void)reset;
@end

INGOT_SDK_CLASS
@interface MTLFunctionConstant : NSObject
@property(readonly, copy) NSString* name;
@property(readonly) MTLDataType type;
@property(readonly) NSUInteger index;
@property(readonly) BOOL required;
@end

INGOT_SDK_CLASS
@interface MTLFunctionDescriptor : NSObject
+ (MTLFunctionDescriptor*)functionDescriptor;
@property(nonatomic, copy) NSString *name, *specializedName;
@property(nonatomic, copy) MTLFunctionConstantValues* constantValues;
@end

@protocol MTLFunction <IngotDeviceObject>
@property(readonly, copy) NSString* name;
@property(readonly) MTLFunctionType functionType;
@property(readonly) NSDictionary<NSString*, MTLFunctionConstant*>* functionConstantsDictionary;
- (id<MTLArgumentEncoder>)newArgumentEncoderWithBufferIndex:(NSUInteger)index;
@end

@protocol MTLLibrary <IngotDeviceObject>
@property(readonly) NSArray<NSString*>* functionNames;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name
                        constantValues:(MTLFunctionConstantValues*)values
                                 error:(NSError**)error;
- (void)newFunctionWithName:(NSString*)name
             constantValues:(MTLFunctionConstantValues*)values
          completionHandler:(void (^)(id<MTLFunction> function, NSError* error))handler;
- (id<MTLFunction>)newFunctionWithDescriptor:(MTLFunctionDescriptor*)descriptor
                                       error:(NSError**)error;
@end

/// A pipeline takes only an empty one, since Ingot has no visible functions.
INGOT_SDK_CLASS
@interface MTLLinkedFunctions : NSObject
+ (MTLLinkedFunctions*)linkedFunctions;
@property(nonatomic, copy) NSArray<id<MTLFunction>>*functions, *privateFunctions;
@end

INGOT_SDK_CLASS
@interface MTLComputePipelineDescriptor : NSObject <NSCopying>
@property(nonatomic, copy) NSString* label;
@property(nonatomic, strong) id<MTLFunction> computeFunction;
@property(nonatomic) BOOL threadGroupSizeIsMultipleOfThreadExecutionWidth;
@property(nonatomic) BOOL supportIndirectCommandBuffers;
@property(nonatomic) NSUInteger maxTotalThreadsPerThreadgroup;
@property(nonatomic, strong) MTLLinkedFunctions* linkedFunctions;
@end

@protocol MTLComputePipelineState <IngotDeviceObject>
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup;
@property(readonly) NSUInteger threadExecutionWidth;
@property(readonly) NSUInteger staticThreadgroupMemoryLength;
@end

@protocol MTLBinding <NSObject>
@property(readonly) NSString* name;
@property(readonly) MTLBindingType type;
@property(readonly) MTLBindingAccess access;
@property(readonly) NSUInteger index;
@property(readonly, getter=isUsed) BOOL used;
@end

@protocol MTLBufferBinding <MTLBinding>
@property(readonly) NSUInteger bufferAlignment, bufferDataSize;
@property(readonly) MTLDataType bufferDataType;
@end

@protocol MTLThreadgroupBinding <MTLBinding>
@property(readonly) NSUInteger threadgroupMemoryAlignment, threadgroupMemoryDataSize;
@end

@protocol MTLTextureBinding <MTLBinding>
@property(readonly) MTLTextureType textureType;
@property(readonly) MTLDataType textureDataType;
@end

/// The older name of a binding.
INGOT_SDK_CLASS
@interface MTLArgument : NSObject <MTLBufferBinding, MTLThreadgroupBinding, MTLTextureBinding>
@property(readonly, getter=isActive) BOOL active;
@end

INGOT_SDK_CLASS
@interface MTLComputePipelineReflection : NSObject
@property(readonly) NSArray<id<MTLBinding>>* bindings;
@property(readonly) NSArray<MTLArgument*>* arguments;
@end

typedef __autoreleasing MTLComputePipelineReflection* MTLAutoreleasedComputePipelineReflection;
