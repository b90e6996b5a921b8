#include <MetalPerformanceShaders/MetalPerformanceShaders.h>

#include <numeric>

#include "sdk/fixture.hpp"

namespace ingot::test {
namespace {

class Mps : public MetalTest {
 protected:
  static std::vector<float> ramp(std::size_t count) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 1);
    return values;
  }

  [[nodiscard]] MPSNDArray* counting(MPSShape* shape, std::size_t count) const {
    MPSNDArray* made = [[MPSNDArray alloc]
        initWithDevice:device_
            descriptor:[MPSNDArrayDescriptor descriptorWithDataType:MPSDataTypeFloat32
                                                              shape:shape]];
    [made writeBytes:ramp(count).data() strideBytes:nullptr];
    return made;
  }

  static std::vector<float> elements(MPSNDArray* array, std::size_t count) {
    std::vector<float> values(count);
    [array readBytes:values.data() strideBytes:nullptr];
    return values;
  }
};

TEST_F(Mps, MatricesMultiplyWithPaddingBatchesAndScales) {
  const auto matrix = [&](NSUInteger rows, NSUInteger columns) {
    return [[MPSMatrix alloc]
        initWithBuffer:buffer(ramp(2 * rows * 8))
            descriptor:[MPSMatrixDescriptor matrixDescriptorWithRows:rows
                                                             columns:columns
                                                            matrices:2
                                                            rowBytes:32
                                                         matrixBytes:rows * 32
                                                            dataType:MPSDataTypeFloat32]];
  };
  MPSMatrix* result = matrix(3, 4);
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  [[[MPSMatrixMultiplication alloc] initWithDevice:device_
                                     transposeLeft:YES
                                    transposeRight:NO
                                        resultRows:3
                                     resultColumns:4
                                   interiorColumns:5
                                             alpha:2
                                              beta:-1] encodeToCommandBuffer:commands
                                                                  leftMatrix:matrix(5, 3)
                                                                 rightMatrix:matrix(5, 4)
                                                                resultMatrix:result];
  finish(commands);

  const std::vector<float> operand = ramp(80);
  std::vector<float> expected = ramp(48);
  for (std::size_t at = 0; at < expected.size(); ++at) {
    if (at % 8 >= 4) continue;
    expected[at] = -expected[at];
    for (std::size_t row = at / 24 * 40, term = 0; term < 5; ++term, row += 8)
      expected[at] += 2 * operand[row + at / 8 % 3] * operand[row + at % 8];
  }
  EXPECT_EQ(read<float>(result.data), expected);
}

TEST_F(Mps, ArraysAreViewedReshapedAndExported) {
  MPSNDArray* whole = counting(@[ @2, @3 ], 6);
  EXPECT_EQ([whole lengthOfDimension:0], 3);
  EXPECT_EQ(whole.resourceSize, 32);
  MPSNDArrayDescriptor* seen = whole.descriptor;
  [seen sliceDimension:0 withSubrange:{1, 2}];
  [seen transposeDimension:0 withDimension:1];
  MPSNDArray* view = [whole arrayViewWithDescriptor:seen];
  EXPECT_THAT(elements(view, 4), ElementsAre(2, 5, 3, 6));

  MPSNDArrayIdentity* identity = [[MPSNDArrayIdentity alloc] initWithDevice:device_];
  EXPECT_EQ([identity reshapeWithCommandBuffer:nil
                                   sourceArray:view
                                         shape:@[ @4 ]
                              destinationArray:nil],
            nil);
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  MPSNDArray* flat = [identity reshapeWithCommandBuffer:commands
                                            sourceArray:view
                                                  shape:@[ @4 ]
                                       destinationArray:counting(@[ @4 ], 4)];
  const id<MTLBuffer> out = buffer({0, 0, 0, 0});
  [flat exportDataWithCommandBuffer:commands
                           toBuffer:out
                destinationDataType:MPSDataTypeInt32
                             offset:0
                         rowStrides:nullptr];
  finish(commands);
  EXPECT_THAT(read(out), ElementsAre(2, 5, 3, 6));
}

TEST_F(Mps, ArraysMultiply) {
  MPSNDArrayMatrixMultiplication* product =
      [[MPSNDArrayMatrixMultiplication alloc] initWithDevice:device_ sourceCount:3];
  product.beta = 2;
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  MPSNDArray* result = [product encodeToCommandBuffer:commands
                                         sourceArrays:@[
                                           counting(@[ @2, @3 ], 6), counting(@[ @3, @2 ], 6),
                                           [[MPSNDArray alloc] initWithDevice:device_ scalar:0.5]
                                         ]];
  finish(commands);
  EXPECT_THAT(elements(result, 4), ElementsAre(23, 29, 50, 65));
}

}  // namespace
}  // namespace ingot::test
