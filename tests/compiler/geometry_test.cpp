// The built-in arguments that tell a thread where it is.
#include <algorithm>
#include <array>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Attributes);

using Extent = std::array<unsigned, 3>;

struct Launch {
  Extent grid;
  Extent group;
};

unsigned volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }
unsigned divide_up(unsigned count, unsigned part) { return (count + part - 1) / part; }
Size to_size(const Extent& extent) { return {extent[0], extent[1], extent[2]}; }

Extent position_of(unsigned thread, const Extent& grid) {
  return {thread % grid[0], thread / grid[0] % grid[1], thread / grid[0] / grid[1]};
}

RunOptions options_for(const Launch& launch, std::size_t outputs) {
  return {
      .threads = to_size(launch.grid), .threadgroup = to_size(launch.group), .outputs = outputs};
}

constexpr const char* kEveryAttribute = R"(
  kernel void test(device uint* out, uint3 position [[thread_position_in_grid]],
                   uint3 grid [[threads_per_grid]], uint3 groups [[threadgroups_per_grid]],
                   uint3 asked [[dispatch_threads_per_threadgroup]],
                   ushort3 size [[threads_per_threadgroup]],
                   uint3 group [[threadgroup_position_in_grid]],
                   ushort3 local [[thread_position_in_threadgroup]],
                   uint index [[thread_index_in_threadgroup]],
                   ushort simdgroup [[simdgroup_index_in_threadgroup]],
                   uint lane [[thread_index_in_simdgroup]],
                   uint quad [[quadgroup_index_in_threadgroup]],
                   ushort quad_lane [[thread_index_in_quadgroup]],
                   uint simdgroups [[simdgroups_per_threadgroup]],
                   uint quads [[quadgroups_per_threadgroup]],
                   uint asked_simdgroups [[dispatch_simdgroups_per_threadgroup]],
                   uint asked_quads [[dispatch_quadgroups_per_threadgroup]],
                   uint width [[threads_per_simdgroup]], uint old_width [[thread_execution_width]]) {
    out += 32 * (position.x + grid.x * (position.y + grid.y * position.z));
    for (int axis = 0; axis < 3; ++axis) {
      uint values[] = {position[axis], grid[axis], groups[axis], asked[axis], size[axis],
                       group[axis], local[axis]};
      for (uint value : values) *out++ = value;
    }
    uint values[] = {index, simdgroup, lane, quad, quad_lane, simdgroups, quads, asked_simdgroups,
                     asked_quads, width, old_width};
    for (uint value : values) *out++ = value;
  })";

std::vector<unsigned> every_attribute(const Launch& launch, const Extent& position) {
  std::vector<unsigned> values;
  Extent size;
  Extent local;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const unsigned grid = launch.grid[axis];
    const unsigned asked = launch.group[axis];
    const unsigned group = position[axis] / asked;
    size[axis] = std::min(asked, grid - group * asked);
    local[axis] = position[axis] % asked;
    values.insert(values.end(), {position[axis], grid, divide_up(grid, asked), asked, size[axis],
                                 group, local[axis]});
  }
  const unsigned index = local[0] + size[0] * (local[1] + size[1] * local[2]);
  values.insert(values.end(),
                {index, index / 32, index % 32, index / 4, index % 4, divide_up(volume(size), 32),
                 divide_up(volume(size), 4), divide_up(volume(launch.group), 32),
                 divide_up(volume(launch.group), 4), 32, 32});
  return values;
}

TEST_P(Attributes, AllAreRightInWholeAndInShrunkenGroups) {
  const Library library = load(kEveryAttribute);
  for (const Launch& shape : std::vector<Launch>{{{128, 1, 1}, {64, 1, 1}},
                                                 {{1100, 1, 1}, {1024, 1, 1}},
                                                 {{5, 1, 1}, {64, 1, 1}},
                                                 {{45, 7, 1}, {32, 4, 1}},
                                                 {{11, 9, 5}, {3, 5, 2}},
                                                 {{1, 1030, 1}, {1, 1024, 1}},
                                                 // Deeper than a CUDA block may be.
                                                 {{3, 2, 150}, {2, 2, 100}}}) {
    const unsigned threads = volume(shape.grid);
    const auto output = stream().read<unsigned>(
        launch(library, options_for(shape, 32 * threads), {}, DType::uint32));
    for (unsigned thread = 0; thread < threads; ++thread) {
      const auto first = output.begin() + 32 * thread;
      ASSERT_EQ(std::vector(first, first + 32),
                every_attribute(shape, position_of(thread, shape.grid)))
          << "thread " << thread << " of " << ::testing::PrintToString(shape.grid);
    }
  }
}

TEST_P(Attributes, GridsMayHaveMoreThan65535GroupsOnAnyAxis) {
  const Library library = load(R"(
    kernel void test(device uint* out, uint3 at [[thread_position_in_grid]],
                     uint3 grid [[threads_per_grid]], uint3 group [[threadgroup_position_in_grid]],
                     uint3 groups [[threadgroups_per_grid]]) {
      out[at.x + grid.x * (at.y + grid.y * at.z)] +=
          1 + group.x + groups.x * (group.y + groups.y * group.z);
    })");
  for (const Launch& shape : std::vector<Launch>{
           {{70001, 2, 1}, {1, 1, 1}}, {{3, 140001, 2}, {2, 2, 1}}, {{2, 3, 70001}, {2, 2, 1}}}) {
    std::vector<unsigned> expected(volume(shape.grid));
    for (unsigned thread = 0; thread < expected.size(); ++thread) {
      const Extent at = position_of(thread, shape.grid);
      unsigned group = 0;
      for (const std::size_t axis : {2, 1, 0}) {
        group =
            group * divide_up(shape.grid[axis], shape.group[axis]) + at[axis] / shape.group[axis];
      }
      expected[thread] = 1 + group;
    }
    const Array output = launch(library, options_for(shape, expected.size()), {}, DType::uint32);
    EXPECT_EQ(stream().read<unsigned>(output), expected) << ::testing::PrintToString(shape.grid);
  }
}

TEST_P(Attributes, NarrowTypesTakeTheLeadingAxes) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, ushort2 at [[thread_position_in_grid]],
                     ushort width [[threads_per_grid]], uint2 group [[threadgroup_position_in_grid]]) {
      out[at.y * width + at.x] = 10 * group.y + group.x;
    })",
                                    {.threads = {3, 3}, .threadgroup = {2, 2}});
  EXPECT_EQ(output, (std::vector<unsigned>{0, 0, 1, 0, 0, 1, 10, 10, 11}));
}

}  // namespace
}  // namespace ingot::test
