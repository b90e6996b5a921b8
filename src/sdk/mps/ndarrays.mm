// These follow Ingot's own `NDArray`, which does the work.
#include "ingot/ingot.hpp"

#include <cstring>
#include "sdk/mps/support.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

using Lengths = std::vector<std::int64_t>;

Lengths lengths_from(MPSShape* shape) {
  Lengths lengths;
  for (NSNumber* length in shape) lengths.insert(lengths.begin(), length.longLongValue);
  return lengths;
}

/// Those bytes as elements in the shape of `like`. Strides count bytes, with dimension 0 first.
Array laid_out(const Array& like, const Buffer& buffer, std::size_t offset, DType dtype,
               const NSInteger* byte_strides) {
  if (byte_strides == nullptr) return {buffer, dtype, like.shape(), offset};
  Lengths strides;
  for (const NSInteger bytes : std::span(byte_strides, like.rank())) {
    if (bytes % static_cast<NSInteger>(size_of(dtype)) != 0)
      throw Error(ErrorKind::invalid_shape, "a stride splits an element");
    strides.insert(strides.begin(), bytes / static_cast<NSInteger>(size_of(dtype)));
  }
  return Array::strided(buffer, dtype, like.shape(), strides, offset);
}

/// Calls `visit(host offset, packed offset)` for each element.
void for_each_element(const NDArray& array, const NSInteger* byte_strides, const auto& visit) {
  const auto element = static_cast<std::int64_t>(size_of(array.dtype()));
  const Lengths lengths = array.lengths();
  for (std::int64_t index = 0; std::cmp_less(index, array.array().size()); ++index) {
    std::int64_t host = byte_strides != nullptr ? 0 : index * element;
    std::int64_t rest = index;
    for (std::size_t dimension = 0; byte_strides != nullptr && dimension < lengths.size();
         ++dimension) {
      host += rest % lengths[dimension] * byte_strides[dimension];
      rest /= lengths[dimension];
    }
    visit(host, index * element);
  }
}

}  // namespace

@implementation MPSNDArrayDescriptor {
 @public
  std::optional<NDArrayDescriptor> own_;
}

+ (instancetype)descriptorFrom:(NDArrayDescriptor)own {
  MPSNDArrayDescriptor* made = [self new];
  made->own_ = std::move(own);
  return made;
}

+ (instancetype)descriptorWithDataType:(MPSDataType)type
                        dimensionCount:(NSUInteger)count
                        dimensionSizes:(NSUInteger*)lengths {
  return [self descriptorFrom:or_refuse("MPSNDArrayDescriptor", [&] {
                 return NDArrayDescriptor(dtype_of_mps(type), Lengths(lengths, lengths + count));
               })];
}

+ (instancetype)descriptorWithDataType:(MPSDataType)type shape:(MPSShape*)shape {
  return [self descriptorFrom:or_refuse("MPSNDArrayDescriptor", [&] {
                 return NDArrayDescriptor(dtype_of_mps(type), lengths_from(shape));
               })];
}

- (instancetype)init {
  self = [super init];
  own_.emplace(DType::float32, Lengths{1});
  return self;
}

- (MPSDataType)dataType {
  return to_mps(own_->dtype());
}
- (void)setDataType:(MPSDataType)type {
  or_refuse("setDataType", [&] { own_->set_dtype(dtype_of_mps(type)); });
}
- (NSUInteger)numberOfDimensions {
  return own_->rank();
}
- (void)setNumberOfDimensions:(NSUInteger)count {
  or_refuse("setNumberOfDimensions", [&] { own_->set_rank(count); });
}
- (BOOL)preferPackedRows {
  return own_->prefers_packed_rows();
}
- (void)setPreferPackedRows:(BOOL)packed {
  own_->set_prefers_packed_rows(packed);
}
- (NSUInteger)lengthOfDimension:(NSUInteger)dimension {
  return own_->length(dimension);
}

- (MPSShape*)getShape {
  NSMutableArray* shape = [NSMutableArray array];
  for (const std::int64_t length : own_->lengths()) [shape insertObject:@(length) atIndex:0];
  return shape;
}

- (void)sliceDimension:(NSUInteger)dimension withSubrange:(MPSDimensionSlice)part {
  or_refuse("sliceDimension", [&] {
    own_->slice(dimension, static_cast<std::int64_t>(part.start),
                static_cast<std::int64_t>(part.length));
  });
}

- (void)transposeDimension:(NSUInteger)dimension withDimension:(NSUInteger)other {
  or_refuse("transposeDimension", [&] { own_->transpose(dimension, other); });
}

- (void)reshapeWithDimensionCount:(NSUInteger)count dimensionSizes:(NSUInteger*)lengths {
  or_refuse("reshape", [&] { own_->reshape(Lengths(lengths, lengths + count)); });
}

- (void)reshapeWithShape:(MPSShape*)shape {
  or_refuse("reshape", [&] { own_->reshape(lengths_from(shape)); });
}
@end

@implementation MPSNDArray {
 @public
  std::optional<NDArray> own_;
  IngotMTLBuffer* buffer_;
  bool has_user_buffer_;
}

- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSNDArrayDescriptor*)descriptor {
  self = [super init];
  buffer_ = as<IngotMTLBuffer>(buffer);
  if (buffer_ == nil || descriptor == nil) return nil;
  has_user_buffer_ = true;
  or_refuse("MPSNDArray", [&] {
    own_.emplace(buffer_->place_.memory->buffer(), buffer_->place_.offset + offset,
                 *descriptor->own_);
  });
  return self;
}

- (instancetype)initWithDevice:(id<MTLDevice>)device descriptor:(MPSNDArrayDescriptor*)descriptor {
  if (descriptor == nil) return nil;
  const NSUInteger bytes = std::max<NSUInteger>(descriptor->own_->buffer_size(), 1);
  self = [self initWithBuffer:[device newBufferWithLength:bytes
                                                  options:MTLResourceStorageModePrivate]
                       offset:0
                   descriptor:descriptor];
  if (self != nil) has_user_buffer_ = false;
  return self;
}

- (instancetype)initWithDevice:(id<MTLDevice>)device scalar:(double)value {
  self = [self initWithDevice:device descriptor:[MPSNDArrayDescriptor new]];
  auto element = static_cast<float>(value);
  [self writeBytes:&element strideBytes:nullptr];
  return self;
}

- (MPSNDArray*)viewAs:(const std::optional<NDArray>&)own {
  if (!own) return nil;
  MPSNDArray* view = [MPSNDArray new];
  view->own_ = own;
  view->buffer_ = buffer_;
  view->has_user_buffer_ = has_user_buffer_;
  view->_parent = self;
  return view;
}

- (Place)place {
  return {buffer_->place_.memory, own_->array().byte_offset()};
}
- (id<MTLDevice>)device {
  return the_device();
}
- (MPSDataType)dataType {
  return to_mps(own_->dtype());
}
- (size_t)dataTypeSize {
  return size_of(own_->dtype());
}
- (NSUInteger)numberOfDimensions {
  return own_->rank();
}
- (NSUInteger)lengthOfDimension:(NSUInteger)dimension {
  return own_->length(dimension);
}
- (MPSNDArrayDescriptor*)descriptor {
  return [MPSNDArrayDescriptor descriptorFrom:own_->descriptor()];
}
- (id<MTLBuffer>)userBuffer {
  return has_user_buffer_ ? buffer_ : nil;
}
- (NSUInteger)resourceSize {
  return buffer_.length;
}

- (MPSNDArray*)arrayViewWithDescriptor:(MPSNDArrayDescriptor*)descriptor {
  return [self viewAs:or_refuse("arrayView", [&] { return own_->view(*descriptor->own_); })];
}

- (MPSNDArray*)arrayViewWithCommandBuffer:(id<MTLCommandBuffer>)commands
                               descriptor:(MPSNDArrayDescriptor*)descriptor
                                 aliasing:(MPSAliasingStrategy)aliasing {
  if ((aliasing & MPSAliasingStrategyShallNotAlias) == 0) {
    MPSNDArray* view = [self arrayViewWithDescriptor:descriptor];
    if (view != nil || (aliasing & MPSAliasingStrategyShallAlias) != 0) return view;
  }
  // Elements with no gaps can be seen through any descriptor of as many.
  MPSNDArrayDescriptor* packed = self.descriptor;
  packed.preferPackedRows = YES;
  MPSNDArray* copy = [[MPSNDArray alloc] initWithDevice:self.device descriptor:packed];
  if (copy == nil) return nil;
  encode_mps(commands, {self.place, copy.place},
             [from = own_->array(), to = copy->own_->array()](const Stream& stream) {
               assign(stream, to, from);
             });
  return [copy arrayViewWithDescriptor:descriptor];
}

- (void)readBytes:(void*)bytes strideBytes:(NSInteger*)strides {
  std::vector<std::byte> packed;
  or_refuse("readBytes", [&] {
    run_now([&](Batch& batch) {
      batch.acquire(self.place.memory, false);
      packed = batch.stream().read_bytes(own_->array());
    });
  });
  const std::size_t element = self.dataTypeSize;
  for_each_element(*own_, strides, [&](std::int64_t host, std::int64_t from) {
    std::memcpy(static_cast<std::byte*>(bytes) + host, &packed[from], element);
  });
}

- (void)writeBytes:(void*)bytes strideBytes:(NSInteger*)strides {
  const Array& elements = own_->array();
  const std::size_t element = self.dataTypeSize;
  std::vector<std::byte> packed(elements.size() * element);
  for_each_element(*own_, strides, [&](std::int64_t host, std::int64_t to) {
    std::memcpy(&packed[to], static_cast<std::byte*>(bytes) + host, element);
  });
  or_refuse("writeBytes", [&] {
    run_now([&](Batch& batch) {
      batch.acquire(self.place.memory, true);
      assign(batch.stream(), elements,
             array_from_bytes(batch.stream(), packed, elements.shape(), elements.dtype()));
    });
  });
}

/// `rowStrides` starts with the bytes between rows, since elements have no gaps.
- (void)transferWith:(id<MTLCommandBuffer>)commands
              buffer:(id<MTLBuffer>)buffer
                type:(MPSDataType)type
              offset:(NSUInteger)offset
          rowStrides:(NSInteger*)rowStrides
             exports:(bool)exports {
  or_refuse(exports ? "exportData" : "importData", [&] {
    if (buffer == nil) throw Error(ErrorKind::invalid_argument, "the buffer is nil");
    const DType dtype = dtype_of_mps(type);
    std::vector<NSInteger> strides = {static_cast<NSInteger>(size_of(dtype))};
    if (rowStrides != nullptr && own_->rank() > 1)
      strides.insert(strides.end(), rowStrides, rowStrides + own_->rank() - 1);
    const Place place = place_in(as<IngotMTLBuffer>(buffer), offset);
    std::vector places = {place, self.place};
    std::array arrays = {laid_out(own_->array(), place.memory->buffer(), place.offset, dtype,
                                  rowStrides != nullptr ? strides.data() : nullptr),
                         own_->array()};
    if (exports) {
      std::ranges::reverse(places);
      std::ranges::reverse(arrays);
    }
    encode_mps(commands, places,
               [arrays](const Stream& stream) { assign(stream, arrays[1], arrays[0]); });
  });
}

- (void)exportDataWithCommandBuffer:(id<MTLCommandBuffer>)commands
                           toBuffer:(id<MTLBuffer>)buffer
                destinationDataType:(MPSDataType)type
                             offset:(NSUInteger)offset
                         rowStrides:(NSInteger*)strides {
  [self transferWith:commands
              buffer:buffer
                type:type
              offset:offset
          rowStrides:strides
             exports:true];
}

- (void)importDataWithCommandBuffer:(id<MTLCommandBuffer>)commands
                         fromBuffer:(id<MTLBuffer>)buffer
                     sourceDataType:(MPSDataType)type
                             offset:(NSUInteger)offset
                         rowStrides:(NSInteger*)strides {
  [self transferWith:commands
              buffer:buffer
                type:type
              offset:offset
          rowStrides:strides
             exports:false];
}

/// `readBytes` always gets the device's elements.
- (void)synchronizeOnCommandBuffer:(id<MTLCommandBuffer>)commands {
}
@end

@implementation MPSNDArrayIdentity
- (MPSNDArray*)reshape:(MPSNDArray*)source
                    to:(Lengths)lengths
                  into:(MPSNDArray*)destination
                  with:(id<MTLCommandBuffer>)commands {
  if (source == nil) return nil;
  if (destination == nil)
    return [source viewAs:or_refuse("reshape", [&] {
                     return NDArrayIdentity::reshape(*source->own_, lengths);
                   })];
  encode_mps(commands, {source.place, destination.place},
             [from = *source->own_, lengths, to = *destination->own_](const Stream& stream) {
               NDArrayIdentity::reshape_into(stream, from, lengths, to);
             });
  return destination;
}

- (MPSNDArray*)reshapeWithCommandBuffer:(id<MTLCommandBuffer>)commands
                            sourceArray:(MPSNDArray*)source
                                  shape:(MPSShape*)shape
                       destinationArray:(MPSNDArray*)destination {
  return [self reshape:source to:lengths_from(shape) into:destination with:commands];
}

- (MPSNDArray*)reshapeWithCommandBuffer:(id<MTLCommandBuffer>)commands
                            sourceArray:(MPSNDArray*)source
                         dimensionCount:(NSUInteger)count
                         dimensionSizes:(NSUInteger*)lengths
                       destinationArray:(MPSNDArray*)destination {
  return [self reshape:source to:Lengths(lengths, lengths + count) into:destination with:commands];
}
@end

@implementation MPSNDArrayMatrixMultiplication {
  std::optional<NDArrayMatrixMultiplication> own_;
}

- (instancetype)initWithDevice:(id<MTLDevice>)device {
  return [self initWithDevice:device sourceCount:2];
}

- (instancetype)initWithDevice:(id<MTLDevice>)device sourceCount:(NSUInteger)count {
  self = [super initWithDevice:device];
  or_refuse("MPSNDArrayMatrixMultiplication", [&] { own_.emplace(count); });
  return self;
}

- (double)alpha {
  return own_->alpha();
}
- (void)setAlpha:(double)alpha {
  own_->set_alpha(alpha);
}
- (double)beta {
  return own_->beta();
}
- (void)setBeta:(double)beta {
  own_->set_beta(beta);
}

- (MPSNDArray*)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                        sourceArrays:(NSArray<MPSNDArray*>*)sources {
  Lengths lengths = {sources[1]->own_->length(0), sources[0]->own_->length(1)};
  DType dtype = sources[0]->own_->dtype();
  for (MPSNDArray* source in sources) {
    dtype = promote(dtype, source->own_->dtype());
    lengths.resize(std::max(lengths.size(), source->own_->rank()), 1);
    for (std::size_t dimension = 2; dimension < lengths.size(); ++dimension)
      lengths[dimension] = std::max(lengths[dimension], source->own_->length(dimension));
  }
  MPSNDArray* result = [[MPSNDArray alloc]
      initWithDevice:self.device
          descriptor:[MPSNDArrayDescriptor
                         descriptorFrom:or_refuse("MPSNDArrayMatrixMultiplication", [&] {
                           return NDArrayDescriptor(dtype, lengths);
                         })]];
  if (result != nil)
    [self encodeToCommandBuffer:commands sourceArrays:sources destinationArray:result];
  return result;
}

- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                 sourceArrays:(NSArray<MPSNDArray*>*)sources
             destinationArray:(MPSNDArray*)destination {
  if (destination == nil) refuse_misuse("MPSNDArrayMatrixMultiplication: the destination is nil");
  std::vector<Place> places;
  std::vector<NDArray> arrays;
  for (MPSNDArray* source in sources) {
    places.push_back(source.place);
    arrays.push_back(*source->own_);
  }
  places.push_back(destination.place);
  encode_mps(commands, places,
             [product = *own_, arrays, to = *destination->own_](const Stream& stream) {
               product.encode(stream, arrays, to);
             });
}
@end
