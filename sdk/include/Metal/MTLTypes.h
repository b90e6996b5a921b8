// Metal's plain types and enumerations.
#pragma once

#include <Foundation/Foundation.h>

typedef struct {
  NSUInteger x, y, z;
} MTLOrigin;

typedef struct {
  NSUInteger width, height, depth;
} MTLSize;

typedef struct {
  MTLOrigin origin;
  MTLSize size;
} MTLRegion;

typedef struct {
  NSUInteger size, align;
} MTLSizeAndAlign;

typedef struct MTLResourceID {
  uint64_t _impl;
} MTLResourceID;

typedef uint64_t MTLGPUAddress;

typedef struct {
  uint32_t threadgroupsPerGrid[3];
} MTLDispatchThreadgroupsIndirectArguments;

NS_INLINE MTLOrigin MTLOriginMake(NSUInteger x, NSUInteger y, NSUInteger z) {
  return (MTLOrigin){x, y, z};
}
NS_INLINE MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth) {
  return (MTLSize){width, height, depth};
}
NS_INLINE MTLRegion MTLRegionMake3D(NSUInteger x, NSUInteger y, NSUInteger z, NSUInteger width,
                                    NSUInteger height, NSUInteger depth) {
  return (MTLRegion){{x, y, z}, {width, height, depth}};
}
NS_INLINE MTLRegion MTLRegionMake2D(NSUInteger x, NSUInteger y, NSUInteger width,
                                    NSUInteger height) {
  return MTLRegionMake3D(x, y, 0, width, height, 1);
}
NS_INLINE MTLRegion MTLRegionMake1D(NSUInteger x, NSUInteger width) {
  return MTLRegionMake2D(x, 0, width, 1);
}

@protocol MTLDevice
, MTLHeap, MTLBuffer, MTLTexture, MTLCommandQueue, MTLLogState;

typedef NS_ENUM(NSInteger, MTLGPUFamily) {
  MTLGPUFamilyApple1 = 1001,
  MTLGPUFamilyApple2,
  MTLGPUFamilyApple3,
  MTLGPUFamilyApple4,
  MTLGPUFamilyApple5,
  MTLGPUFamilyApple6,
  MTLGPUFamilyApple7,
  MTLGPUFamilyApple8,
  MTLGPUFamilyApple9,
  MTLGPUFamilyApple10,
  MTLGPUFamilyMac1 = 2001,
  MTLGPUFamilyMac2,
  MTLGPUFamilyCommon1 = 3001,
  MTLGPUFamilyCommon2,
  MTLGPUFamilyCommon3,
  MTLGPUFamilyMetal3 = 5001,
  MTLGPUFamilyMetal4,
};

typedef NS_ENUM(NSUInteger, MTLLanguageVersion) {
  MTLLanguageVersion2_0 = 0x20000,
  MTLLanguageVersion2_1,
  MTLLanguageVersion2_2,
  MTLLanguageVersion2_3,
  MTLLanguageVersion2_4,
  MTLLanguageVersion3_0 = 0x30000,
  MTLLanguageVersion3_1,
  MTLLanguageVersion3_2,
  MTLLanguageVersion4_0 = 0x40000,
};

typedef NS_ENUM(NSUInteger, MTLDataType) {
  MTLDataTypeNone,
  MTLDataTypeStruct,
  MTLDataTypeArray,
  MTLDataTypeFloat = 3,
  MTLDataTypeFloat2,
  MTLDataTypeFloat3,
  MTLDataTypeFloat4,
  MTLDataTypeHalf = 16,
  MTLDataTypeHalf2,
  MTLDataTypeHalf3,
  MTLDataTypeHalf4,
  MTLDataTypeInt = 29,
  MTLDataTypeInt2,
  MTLDataTypeInt3,
  MTLDataTypeInt4,
  MTLDataTypeUInt = 33,
  MTLDataTypeUInt2,
  MTLDataTypeUInt3,
  MTLDataTypeUInt4,
  MTLDataTypeShort = 37,
  MTLDataTypeShort2,
  MTLDataTypeShort3,
  MTLDataTypeShort4,
  MTLDataTypeUShort = 41,
  MTLDataTypeUShort2,
  MTLDataTypeUShort3,
  MTLDataTypeUShort4,
  MTLDataTypeChar = 45,
  MTLDataTypeChar2,
  MTLDataTypeChar3,
  MTLDataTypeChar4,
  MTLDataTypeUChar = 49,
  MTLDataTypeUChar2,
  MTLDataTypeUChar3,
  MTLDataTypeUChar4,
  MTLDataTypeBool = 53,
  MTLDataTypeBool2,
  MTLDataTypeBool3,
  MTLDataTypeBool4,
  MTLDataTypeTexture = 58,
  MTLDataTypeSampler,
  MTLDataTypePointer,
  MTLDataTypeLong = 81,
  MTLDataTypeLong2,
  MTLDataTypeLong3,
  MTLDataTypeLong4,
  MTLDataTypeULong,
  MTLDataTypeULong2,
  MTLDataTypeULong3,
  MTLDataTypeULong4,
  MTLDataTypeBFloat = 121,
  MTLDataTypeBFloat2,
  MTLDataTypeBFloat3,
  MTLDataTypeBFloat4,
};

typedef NS_ENUM(NSUInteger, MTLPixelFormat) {
  MTLPixelFormatInvalid,
  MTLPixelFormatA8Unorm = 1,
  MTLPixelFormatR8Unorm = 10,
  MTLPixelFormatR8Unorm_sRGB = 11,
  MTLPixelFormatR8Snorm = 12,
  MTLPixelFormatR8Uint = 13,
  MTLPixelFormatR8Sint = 14,
  MTLPixelFormatR16Unorm = 20,
  MTLPixelFormatR16Snorm = 22,
  MTLPixelFormatR16Uint = 23,
  MTLPixelFormatR16Sint = 24,
  MTLPixelFormatR16Float = 25,
  MTLPixelFormatRG8Unorm = 30,
  MTLPixelFormatRG8Unorm_sRGB = 31,
  MTLPixelFormatRG8Snorm = 32,
  MTLPixelFormatRG8Uint = 33,
  MTLPixelFormatRG8Sint = 34,
  MTLPixelFormatB5G6R5Unorm = 40,
  MTLPixelFormatA1BGR5Unorm = 41,
  MTLPixelFormatABGR4Unorm = 42,
  MTLPixelFormatBGR5A1Unorm = 43,
  MTLPixelFormatR32Uint = 53,
  MTLPixelFormatR32Sint = 54,
  MTLPixelFormatR32Float = 55,
  MTLPixelFormatRG16Unorm = 60,
  MTLPixelFormatRG16Snorm = 62,
  MTLPixelFormatRG16Uint = 63,
  MTLPixelFormatRG16Sint = 64,
  MTLPixelFormatRG16Float = 65,
  MTLPixelFormatRGBA8Unorm = 70,
  MTLPixelFormatRGBA8Unorm_sRGB = 71,
  MTLPixelFormatRGBA8Snorm = 72,
  MTLPixelFormatRGBA8Uint = 73,
  MTLPixelFormatRGBA8Sint = 74,
  MTLPixelFormatBGRA8Unorm = 80,
  MTLPixelFormatBGRA8Unorm_sRGB = 81,
  MTLPixelFormatRGB10A2Unorm = 90,
  MTLPixelFormatRGB10A2Uint = 91,
  MTLPixelFormatRG11B10Float = 92,
  MTLPixelFormatRGB9E5Float = 93,
  MTLPixelFormatBGR10A2Unorm = 94,
  MTLPixelFormatRG32Uint = 103,
  MTLPixelFormatRG32Sint = 104,
  MTLPixelFormatRG32Float = 105,
  MTLPixelFormatRGBA16Unorm = 110,
  MTLPixelFormatRGBA16Snorm = 112,
  MTLPixelFormatRGBA16Uint = 113,
  MTLPixelFormatRGBA16Sint = 114,
  MTLPixelFormatRGBA16Float = 115,
  MTLPixelFormatRGBA32Uint = 123,
  MTLPixelFormatRGBA32Sint = 124,
  MTLPixelFormatRGBA32Float = 125,
  MTLPixelFormatDepth16Unorm = 250,
  MTLPixelFormatDepth32Float = 252,
};

typedef NS_ENUM(NSUInteger, MTLCPUCacheMode) {
  MTLCPUCacheModeDefaultCache,
  MTLCPUCacheModeWriteCombined,
};

typedef NS_ENUM(NSUInteger, MTLStorageMode) {
  MTLStorageModeShared,
  MTLStorageModeManaged,
  MTLStorageModePrivate,
  MTLStorageModeMemoryless,
};

typedef NS_ENUM(NSUInteger, MTLHazardTrackingMode) {
  MTLHazardTrackingModeDefault,
  MTLHazardTrackingModeUntracked,
  MTLHazardTrackingModeTracked,
};

typedef NS_OPTIONS(NSUInteger, MTLResourceOptions) {
  MTLResourceCPUCacheModeDefaultCache = 0,
  MTLResourceCPUCacheModeWriteCombined = 1,
  MTLResourceStorageModeShared = 0,
  MTLResourceStorageModeManaged = 0x10,
  MTLResourceStorageModePrivate = 0x20,
  MTLResourceHazardTrackingModeDefault = 0,
  MTLResourceHazardTrackingModeUntracked = 0x100,
  MTLResourceHazardTrackingModeTracked = 0x200,
  MTLResourceOptionCPUCacheModeDefault = 0,
};

typedef NS_ENUM(NSUInteger, MTLPurgeableState) {
  MTLPurgeableStateKeepCurrent = 1,
  MTLPurgeableStateNonVolatile,
  MTLPurgeableStateVolatile,
  MTLPurgeableStateEmpty,
};

typedef NS_ENUM(NSInteger, MTLHeapType) {
  MTLHeapTypeAutomatic,
  MTLHeapTypePlacement,
};

typedef NS_ENUM(NSUInteger, MTLTextureType) {
  MTLTextureType1D,
  MTLTextureType1DArray,
  MTLTextureType2D,
  MTLTextureType2DArray,
  MTLTextureType2DMultisample,
  MTLTextureTypeCube,
  MTLTextureTypeCubeArray,
  MTLTextureType3D,
  MTLTextureType2DMultisampleArray,
  MTLTextureTypeTextureBuffer,
};

typedef NS_OPTIONS(NSUInteger, MTLTextureUsage) {
  MTLTextureUsageUnknown = 0,
  MTLTextureUsageShaderRead = 1,
  MTLTextureUsageShaderWrite = 2,
  MTLTextureUsageRenderTarget = 4,
  MTLTextureUsagePixelFormatView = 16,
  MTLTextureUsageShaderAtomic = 32,
};

typedef NS_ENUM(NSUInteger, MTLSamplerMinMagFilter) {
  MTLSamplerMinMagFilterNearest,
  MTLSamplerMinMagFilterLinear,
};

typedef NS_ENUM(NSUInteger, MTLSamplerMipFilter) {
  MTLSamplerMipFilterNotMipmapped,
  MTLSamplerMipFilterNearest,
  MTLSamplerMipFilterLinear,
};

typedef NS_ENUM(NSUInteger, MTLSamplerAddressMode) {
  MTLSamplerAddressModeClampToEdge,
  MTLSamplerAddressModeMirrorClampToEdge,
  MTLSamplerAddressModeRepeat,
  MTLSamplerAddressModeMirrorRepeat,
  MTLSamplerAddressModeClampToZero,
  MTLSamplerAddressModeClampToBorderColor,
};

typedef NS_ENUM(NSUInteger, MTLSamplerBorderColor) {
  MTLSamplerBorderColorTransparentBlack,
  MTLSamplerBorderColorOpaqueBlack,
  MTLSamplerBorderColorOpaqueWhite,
};

typedef NS_ENUM(NSUInteger, MTLCompareFunction) {
  MTLCompareFunctionNever,
  MTLCompareFunctionLess,
  MTLCompareFunctionEqual,
  MTLCompareFunctionLessEqual,
  MTLCompareFunctionGreater,
  MTLCompareFunctionNotEqual,
  MTLCompareFunctionGreaterEqual,
  MTLCompareFunctionAlways,
};

typedef NS_ENUM(NSInteger, MTLMathMode) {
  MTLMathModeSafe,
  MTLMathModeRelaxed,
  MTLMathModeFast,
};

typedef NS_ENUM(NSInteger, MTLMathFloatingPointFunctions) {
  MTLMathFloatingPointFunctionsFast,
  MTLMathFloatingPointFunctionsPrecise,
};

typedef NS_ENUM(NSInteger, MTLLibraryOptimizationLevel) {
  MTLLibraryOptimizationLevelDefault,
  MTLLibraryOptimizationLevelSize,
};

typedef NS_ENUM(NSUInteger, MTLLibraryError) {
  MTLLibraryErrorUnsupported = 1,
  MTLLibraryErrorInternal,
  MTLLibraryErrorCompileFailure,
  MTLLibraryErrorCompileWarning,
  MTLLibraryErrorFunctionNotFound,
  MTLLibraryErrorFileNotFound,
};

typedef NS_ENUM(NSUInteger, MTLFunctionType) {
  MTLFunctionTypeVertex = 1,
  MTLFunctionTypeFragment,
  MTLFunctionTypeKernel,
};

typedef NS_OPTIONS(NSUInteger, MTLPipelineOption) {
  MTLPipelineOptionNone = 0,
  MTLPipelineOptionArgumentInfo = 1,
  MTLPipelineOptionBindingInfo = 1,
  MTLPipelineOptionBufferTypeInfo = 2,
};

typedef NS_ENUM(NSInteger, MTLBindingType) {
  MTLBindingTypeBuffer,
  MTLBindingTypeThreadgroupMemory,
  MTLBindingTypeTexture,
  MTLBindingTypeSampler,
  MTLBindingTypeTensor = 37,
};

typedef NS_ENUM(NSUInteger, MTLBindingAccess) {
  MTLBindingAccessReadOnly,
  MTLBindingAccessReadWrite,
  MTLBindingAccessWriteOnly,
};

typedef NS_ENUM(NSUInteger, MTLDispatchType) {
  MTLDispatchTypeSerial,
  MTLDispatchTypeConcurrent,
};

typedef NS_OPTIONS(NSUInteger, MTLBarrierScope) {
  MTLBarrierScopeBuffers = 1,
  MTLBarrierScopeTextures = 2,
};

typedef NS_OPTIONS(NSUInteger, MTLResourceUsage) {
  MTLResourceUsageRead = 1,
  MTLResourceUsageWrite = 2,
  MTLResourceUsageSample = 4,
};

typedef NS_ENUM(NSUInteger, MTLCommandBufferStatus) {
  MTLCommandBufferStatusNotEnqueued,
  MTLCommandBufferStatusEnqueued,
  MTLCommandBufferStatusCommitted,
  MTLCommandBufferStatusScheduled,
  MTLCommandBufferStatusCompleted,
  MTLCommandBufferStatusError,
};

typedef NS_ENUM(NSUInteger, MTLCommandBufferError) {
  MTLCommandBufferErrorNone,
  MTLCommandBufferErrorInternal,
  MTLCommandBufferErrorTimeout,
  MTLCommandBufferErrorPageFault,
  MTLCommandBufferErrorOutOfMemory = 8,
  MTLCommandBufferErrorInvalidResource,
  MTLCommandBufferErrorStackOverflow = 12,
};

typedef NS_OPTIONS(NSUInteger, MTLCommandBufferErrorOption) {
  MTLCommandBufferErrorOptionNone = 0,
  MTLCommandBufferErrorOptionEncoderExecutionStatus = 1,
};

typedef NS_ENUM(NSUInteger, MTLDeviceLocation) {
  MTLDeviceLocationBuiltIn,
  MTLDeviceLocationSlot,
  MTLDeviceLocationExternal,
};

typedef NS_ENUM(NSUInteger, MTLArgumentBuffersTier) {
  MTLArgumentBuffersTier1,
  MTLArgumentBuffersTier2,
};

typedef NS_ENUM(NSUInteger, MTLReadWriteTextureTier) {
  MTLReadWriteTextureTierNone,
  MTLReadWriteTextureTier1,
  MTLReadWriteTextureTier2,
};

typedef NS_ENUM(NSUInteger, MTLCounterSamplingPoint) {
  MTLCounterSamplingPointAtStageBoundary,
  MTLCounterSamplingPointAtDrawBoundary,
  MTLCounterSamplingPointAtDispatchBoundary,
  MTLCounterSamplingPointAtTileDispatchBoundary,
  MTLCounterSamplingPointAtBlitBoundary,
};

typedef NS_ENUM(NSInteger, MTLCaptureDestination) {
  MTLCaptureDestinationDeveloperTools = 1,
  MTLCaptureDestinationGPUTraceDocument,
};

typedef NS_ENUM(NSInteger, MTLCaptureError) {
  MTLCaptureErrorNotSupported = 1,
};

typedef NS_ENUM(NSInteger, MTLLogLevel) {
  MTLLogLevelUndefined,
  MTLLogLevelDebug,
  MTLLogLevelInfo,
  MTLLogLevelNotice,
  MTLLogLevelError,
  MTLLogLevelFault,
};

FOUNDATION_EXPORT NSErrorDomain const MTLLibraryErrorDomain;
FOUNDATION_EXPORT NSErrorDomain const MTLCommandBufferErrorDomain;
FOUNDATION_EXPORT NSErrorDomain const MTLCaptureErrorDomain;
