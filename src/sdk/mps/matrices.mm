#include "ingot/ingot.hpp"
#include "sdk/mps/support.hpp"
#include "support/arithmetic.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

constexpr auto kMpsTypes = std::to_array<std::pair<MPSDataType, DType>>({
    {MPSDataTypeUInt8, DType::uint8},
    {MPSDataTypeUInt16, DType::uint16},
    {MPSDataTypeUInt32, DType::uint32},
    {MPSDataTypeUInt64, DType::uint64},
    {MPSDataTypeInt8, DType::int8},
    {MPSDataTypeInt16, DType::int16},
    {MPSDataTypeInt32, DType::int32},
    {MPSDataTypeInt64, DType::int64},
    {MPSDataTypeFloat16, DType::float16},
    {MPSDataTypeFloat32, DType::float32},
    {MPSDataTypeBool, DType::boolean},
    {MPSDataTypeBFloat16, DType::bfloat16},
});

Place place_of(MPSMatrix* matrix) {
  return place_in(as<IngotMTLBuffer>(matrix.data), matrix.offset);
}

/// Some matrices' `rows` by `columns` elements from the origin on, as the product sees them.
Array operand_of(MPSMatrix* matrix, MTLOrigin origin, NSRange batch, NSUInteger rows,
                 NSUInteger columns, bool is_transposed) {
  if (matrix.data == nil) throw Error(ErrorKind::invalid_argument, "a matrix or its buffer is nil");
  if (matrix.matrices == 1) batch = {0, 1};
  const auto [stored_rows, stored_columns] =
      is_transposed ? std::pair(columns, rows) : std::pair(rows, columns);
  if (origin.x + stored_rows > matrix.rows || origin.y + stored_columns > matrix.columns ||
      NSMaxRange(batch) > matrix.matrices) {
    throw Error(ErrorKind::invalid_shape,
                fmt::format("{} matrices of {}x{} at ({}, {}) do not fit {} of {}x{}", batch.length,
                            stored_rows, stored_columns, origin.x, origin.y, matrix.matrices,
                            matrix.rows, matrix.columns));
  }
  const DType dtype = dtype_of_mps(matrix.dataType);
  const std::size_t element = size_of(dtype);
  if (matrix.rowBytes % element != 0 || matrix.matrixBytes % element != 0)
    throw Error(ErrorKind::invalid_shape, "rowBytes or matrixBytes splits an element");
  const auto row = static_cast<std::int64_t>(matrix.rowBytes / element);
  const Place place = place_of(matrix);
  return Array::strided(place.memory->buffer(), dtype, {batch.length, rows, columns},
                        {static_cast<std::int64_t>(matrix.matrixBytes / element),
                         is_transposed ? 1 : row, is_transposed ? row : 1},
                        place.offset + batch.location * matrix.matrixBytes +
                            origin.x * matrix.rowBytes + origin.y * element);
}

}  // namespace

namespace ingot::sdk {

DType dtype_of_mps(MPSDataType type) {
  const auto* found = std::ranges::find(kMpsTypes, type, &std::pair<MPSDataType, DType>::first);
  if (found == kMpsTypes.end())
    throw Error(ErrorKind::unsupported_dtype,
                fmt::format("the data type {:#x} is unsupported", std::uint32_t{type}));
  return found->second;
}

MPSDataType to_mps(DType dtype) {
  return std::ranges::find(kMpsTypes, dtype, &std::pair<MPSDataType, DType>::second)->first;
}

void encode_mps(id<MTLCommandBuffer> commands, const std::vector<Place>& places,
                std::function<void(const Stream&)> work) {
  std::vector<Access> accesses;
  for (const Place& place : places) {
    if (validates())
      accesses.push_back(access_to(place, &place == &places.back(), "an MPS kernel"));
  }
  const auto step = [places, work = std::move(work)](Batch& batch) {
    for (const Place& place : places) batch.acquire(place.memory, &place == &places.back());
    work(batch.stream());
  };
  [as<IngotMTLCommandBuffer>(commands) encodeWork:step accesses:std::move(accesses)];
}

}  // namespace ingot::sdk

BOOL MPSSupportsMTLDevice(id<MTLDevice> device) { return device != nil; }

@implementation MPSKernel
- (instancetype)initWithDevice:(id<MTLDevice>)device {
  self = [super init];
  _device = device;
  return self;
}
@end

@implementation MPSMatrixDescriptor
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                rowBytes:(NSUInteger)rowBytes
                                dataType:(MPSDataType)type {
  return [self matrixDescriptorWithRows:rows
                                columns:columns
                               matrices:1
                               rowBytes:rowBytes
                            matrixBytes:rows * rowBytes
                               dataType:type];
}

+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                matrices:(NSUInteger)matrices
                                rowBytes:(NSUInteger)rowBytes
                             matrixBytes:(NSUInteger)matrixBytes
                                dataType:(MPSDataType)type {
  MPSMatrixDescriptor* made = [self new];
  made->_rows = rows;
  made->_columns = columns;
  made->_matrices = matrices;
  made->_rowBytes = rowBytes;
  made->_matrixBytes = matrixBytes;
  made->_dataType = type;
  return made;
}

+ (size_t)rowBytesForColumns:(NSUInteger)columns dataType:(MPSDataType)type {
  return detail::round_up(columns * MPSSizeofMPSDataType(type), std::size_t{16});
}
@end

@implementation MPSMatrix
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSMatrixDescriptor*)descriptor {
  self = [super init];
  _data = buffer;
  _offset = offset;
  _rows = descriptor.rows;
  _columns = descriptor.columns;
  _matrices = descriptor.matrices;
  _rowBytes = descriptor.rowBytes;
  _matrixBytes = descriptor.matrixBytes;
  _dataType = descriptor.dataType;
  return self;
}

- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSMatrixDescriptor*)descriptor {
  return [self initWithBuffer:buffer offset:0 descriptor:descriptor];
}

- (instancetype)initWithDevice:(id<MTLDevice>)device descriptor:(MPSMatrixDescriptor*)descriptor {
  const NSUInteger bytes =
      (descriptor.matrices - 1) * descriptor.matrixBytes + descriptor.rows * descriptor.rowBytes;
  return [self initWithBuffer:[device newBufferWithLength:bytes
                                                  options:MTLResourceStorageModeShared]
                   descriptor:descriptor];
}
@end

@implementation MPSMatrixMultiplication {
  bool transposes_left_, transposes_right_;
  NSUInteger rows_, columns_, terms_;
  float alpha_, beta_;
}

- (instancetype)initWithDevice:(id<MTLDevice>)device
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)terms {
  return [self initWithDevice:device
                transposeLeft:NO
               transposeRight:NO
                   resultRows:rows
                resultColumns:columns
              interiorColumns:terms
                        alpha:1
                         beta:0];
}

- (instancetype)initWithDevice:(id<MTLDevice>)device
                 transposeLeft:(BOOL)transposeLeft
                transposeRight:(BOOL)transposeRight
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)terms
                         alpha:(double)alpha
                          beta:(double)beta {
  self = [super initWithDevice:device];
  transposes_left_ = transposeLeft;
  transposes_right_ = transposeRight;
  rows_ = rows;
  columns_ = columns;
  terms_ = terms;
  alpha_ = static_cast<float>(alpha);
  beta_ = static_cast<float>(beta);
  return self;
}

- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                   leftMatrix:(MPSMatrix*)left
                  rightMatrix:(MPSMatrix*)right
                 resultMatrix:(MPSMatrix*)result {
  or_refuse("MPSMatrixMultiplication", [&] {
    const NSRange batch = {_batchStart,
                           _batchSize != 0 ? _batchSize : result.matrices - _batchStart};
    const Array a = operand_of(left, _leftMatrixOrigin, batch, rows_, terms_, transposes_left_);
    const Array b =
        operand_of(right, _rightMatrixOrigin, batch, terms_, columns_, transposes_right_);
    const Array c = operand_of(result, _resultMatrixOrigin, batch, rows_, columns_, false);
    encode_mps(commands, {place_of(left), place_of(right), place_of(result)},
               [a, b, c, alpha = alpha_, beta = beta_](const Stream& stream) {
                 // Narrow operands must not round a wider result.
                 const DType dtype = promote(promote(a.dtype(), b.dtype()), c.dtype());
                 const Array batched = broadcast_to(stream, astype(stream, a, dtype),
                                                    {c.shape()[0], a.shape()[1], a.shape()[2]});
                 assign(stream, c,
                        addmm(stream, c, batched, astype(stream, b, dtype), alpha, beta));
               });
  });
}
@end
