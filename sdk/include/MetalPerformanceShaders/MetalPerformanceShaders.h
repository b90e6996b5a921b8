// Matrices, N-dimensional arrays and their products.
#pragma once

#include <Metal/Metal.h>

typedef NS_ENUM(uint32_t, MPSDataType) {
  MPSDataTypeInvalid = 0,
  MPSDataTypeUInt8 = 8,
  MPSDataTypeUInt16 = 16,
  MPSDataTypeUInt32 = 32,
  MPSDataTypeUInt64 = 64,
  MPSDataTypeFloat16 = 0x10000010,
  MPSDataTypeFloat32 = 0x10000020,
  MPSDataTypeInt8 = 0x20000008,
  MPSDataTypeInt16 = 0x20000010,
  MPSDataTypeInt32 = 0x20000020,
  MPSDataTypeInt64 = 0x20000040,
  MPSDataTypeBool = 0x80000008,
  MPSDataTypeBFloat16 = 0x90000010,
};

typedef NS_OPTIONS(NSUInteger, MPSAliasingStrategy) {
  MPSAliasingStrategyDefault = 0,
  MPSAliasingStrategyShallAlias = 1,
  MPSAliasingStrategyShallNotAlias = 2,
};

typedef struct {
  NSUInteger start, length;
} MPSDimensionSlice;

/// The slowest dimension comes first.
typedef NSArray<NSNumber*> MPSShape;

NS_INLINE size_t MPSSizeofMPSDataType(MPSDataType type) { return (type & 0xffff) / 8; }
FOUNDATION_EXPORT BOOL MPSSupportsMTLDevice(id<MTLDevice> device);

INGOT_SDK_CLASS
@interface MPSKernel : NSObject
- (instancetype)initWithDevice:(id<MTLDevice>)device;
@property(readonly) id<MTLDevice> device;
@property(copy) NSString* label;
@end

INGOT_SDK_CLASS
@interface MPSMatrixDescriptor : NSObject
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                rowBytes:(NSUInteger)rowBytes
                                dataType:(MPSDataType)type;
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                matrices:(NSUInteger)matrices
                                rowBytes:(NSUInteger)rowBytes
                             matrixBytes:(NSUInteger)matrixBytes
                                dataType:(MPSDataType)type;
+ (size_t)rowBytesForColumns:(NSUInteger)columns dataType:(MPSDataType)type;
@property(nonatomic) NSUInteger rows, columns, rowBytes;
@property(nonatomic, readonly) NSUInteger matrices, matrixBytes;
@property(nonatomic) MPSDataType dataType;
@end

INGOT_SDK_CLASS
@interface MPSMatrix : NSObject
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSMatrixDescriptor*)descriptor;
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSMatrixDescriptor*)descriptor;
- (instancetype)initWithDevice:(id<MTLDevice>)device descriptor:(MPSMatrixDescriptor*)descriptor;
@property(readonly) id<MTLBuffer> data;
@property(readonly) NSUInteger rows, columns, matrices, rowBytes, matrixBytes, offset;
@property(readonly) MPSDataType dataType;
@end

INGOT_SDK_CLASS
@interface MPSMatrixMultiplication : MPSKernel
- (instancetype)initWithDevice:(id<MTLDevice>)device
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)terms;
- (instancetype)initWithDevice:(id<MTLDevice>)device
                 transposeLeft:(BOOL)transposeLeft
                transposeRight:(BOOL)transposeRight
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)terms
                         alpha:(double)alpha
                          beta:(double)beta;
/// The row is an origin's `x`, and the column its `y`.
@property(nonatomic) MTLOrigin leftMatrixOrigin, rightMatrixOrigin, resultMatrixOrigin;
@property(nonatomic) NSUInteger batchStart, batchSize;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                   leftMatrix:(MPSMatrix*)left
                  rightMatrix:(MPSMatrix*)right
                 resultMatrix:(MPSMatrix*)result;
@end

INGOT_SDK_CLASS
@interface MPSNDArrayDescriptor : NSObject
+ (instancetype)descriptorWithDataType:(MPSDataType)type
                        dimensionCount:(NSUInteger)count
                        dimensionSizes:(NSUInteger*)lengths;
+ (instancetype)descriptorWithDataType:(MPSDataType)type shape:(MPSShape*)shape;
@property(nonatomic) MPSDataType dataType;
@property(nonatomic) NSUInteger numberOfDimensions;
@property(nonatomic) BOOL preferPackedRows;
- (NSUInteger)lengthOfDimension:(NSUInteger)dimension;
- (MPSShape*)getShape;
- (void)sliceDimension:(NSUInteger)dimension withSubrange:(MPSDimensionSlice)part;
- (void)transposeDimension:(NSUInteger)dimension withDimension:(NSUInteger)other;
- (void)reshapeWithDimensionCount:(NSUInteger)count dimensionSizes:(NSUInteger*)lengths;
- (void)reshapeWithShape:(MPSShape*)shape;
@end

INGOT_SDK_CLASS
@interface MPSNDArray : NSObject
- (instancetype)initWithDevice:(id<MTLDevice>)device descriptor:(MPSNDArrayDescriptor*)descriptor;
- (instancetype)initWithDevice:(id<MTLDevice>)device scalar:(double)value;
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSNDArrayDescriptor*)descriptor;
@property(copy) NSString* label;
@property(readonly) id<MTLDevice> device;
@property(readonly) MPSDataType dataType;
@property(readonly) size_t dataTypeSize;
@property(readonly) NSUInteger numberOfDimensions;
@property(readonly) MPSNDArray* parent;
- (NSUInteger)lengthOfDimension:(NSUInteger)dimension;
- (MPSNDArrayDescriptor*)descriptor;
- (id<MTLBuffer>)userBuffer;
- (NSUInteger)resourceSize;
- (MPSNDArray*)arrayViewWithDescriptor:(MPSNDArrayDescriptor*)descriptor;
- (MPSNDArray*)arrayViewWithCommandBuffer:(id<MTLCommandBuffer>)commands
                               descriptor:(MPSNDArrayDescriptor*)descriptor
                                 aliasing:(MPSAliasingStrategy)aliasing;
/// Strides are in bytes, with dimension 0 first. Null means that there are no gaps.
- (void)readBytes:(void*)bytes strideBytes:(NSInteger*)strides;
- (void)writeBytes:(void*)bytes strideBytes:(NSInteger*)strides;
- (void)exportDataWithCommandBuffer:(id<MTLCommandBuffer>)commands
                           toBuffer:(id<MTLBuffer>)buffer
                destinationDataType:(MPSDataType)type
                             offset:(NSUInteger)offset
                         rowStrides:(NSInteger*)strides;
- (void)importDataWithCommandBuffer:(id<MTLCommandBuffer>)commands
                         fromBuffer:(id<MTLBuffer>)buffer
                     sourceDataType:(MPSDataType)type
                             offset:(NSUInteger)offset
                         rowStrides:(NSInteger*)strides;
- (void)synchronizeOnCommandBuffer:(id<MTLCommandBuffer>)commands;
@end

INGOT_SDK_CLASS
@interface MPSNDArrayIdentity : MPSKernel
/// With no destination these give a view, or nil if only a copy can have those lengths.
- (MPSNDArray*)reshapeWithCommandBuffer:(id<MTLCommandBuffer>)commands
                            sourceArray:(MPSNDArray*)source
                                  shape:(MPSShape*)shape
                       destinationArray:(MPSNDArray*)destination;
- (MPSNDArray*)reshapeWithCommandBuffer:(id<MTLCommandBuffer>)commands
                            sourceArray:(MPSNDArray*)source
                         dimensionCount:(NSUInteger)count
                         dimensionSizes:(NSUInteger*)lengths
                       destinationArray:(MPSNDArray*)destination;
@end

INGOT_SDK_CLASS
@interface MPSNDArrayMatrixMultiplication : MPSKernel
- (instancetype)initWithDevice:(id<MTLDevice>)device sourceCount:(NSUInteger)count;
@property(nonatomic) double alpha, beta;
- (MPSNDArray*)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                        sourceArrays:(NSArray<MPSNDArray*>*)sources;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                 sourceArrays:(NSArray<MPSNDArray*>*)sources
             destinationArray:(MPSNDArray*)destination;
@end
