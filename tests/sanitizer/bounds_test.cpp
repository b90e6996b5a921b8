#include <gmock/gmock.h>

#include <algorithm>

#include "sanitizer/fixture.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Bounds = Sanitizer;

TEST_F(Bounds, ABadLoadGivesZeroAndABadStoreIsDropped) {
  EXPECT_THAT(check(R"(
      int next = x[i + 1];
      y[int(i) - 1] = next + 1000;)"),
              ElementsAre("out_of_bounds x load:1", "out_of_bounds y store:2"));
  EXPECT_EQ(y()[0], 1002);
  EXPECT_EQ(y()[126], 1000);
  EXPECT_EQ(y()[127], -1);
}

TEST_F(Bounds, AWildIndexStillNamesItsBuffer) {
  const auto findings = run("y[i == 5 ? 1L << 60 : i] = x[i == 9 ? -(1L << 50) : i];");
  ASSERT_THAT(summarize(findings),
              ElementsAre("out_of_bounds x load:1", "out_of_bounds y store:1"));
  for (const Finding& finding : findings) {
    EXPECT_EQ(finding.access.offset, finding.variable->name == "y" ? 1L << 62 : -(1L << 52));
  }
}

TEST_F(Bounds, AViewEndsWhereItEndsAndNotWhereItsBufferDoes) {
  const Function shift = kernel_with("y[i] = x[int(i) - 1] + 1;");
  const auto part = [](const Array& whole, std::size_t first, std::size_t count) {
    return Array(whole.buffer(), DType::int32, {count}, first * sizeof(int));
  };
  shift.dispatch(
      stream_,
      bindings().buffer(0, part(x_, 8, 8)).buffer(1, part(y_, 1, 2)).rebind(Threads(3), 32));
  EXPECT_THAT(summarize(stream_.take_findings()),
              ElementsAre("out_of_bounds x load:1", "out_of_bounds y store:1"));
  const std::vector<int> values = y();
  EXPECT_THAT(std::span(values).first(4), ElementsAre(-1, 8, 9, 10));
}

TEST_F(Bounds, AReversedViewReachesBelowItsStart) {
  const Array reversed = Array::strided(x_.buffer(), DType::int32, {4}, {-1}, 10 * sizeof(int));
  kernel_with("y[i] = x[-int(i)];")
      .dispatch(stream_, bindings().buffer(0, reversed).rebind(Threads(5), 32));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(summarize(findings), ElementsAre("out_of_bounds x load:1"));
  EXPECT_EQ(findings[0].access.offset, -16);
  const std::vector<int> values = y();
  EXPECT_THAT(std::span(values).first(5), ElementsAre(10, 9, 8, 7, 6));
}

TEST_F(Bounds, AStridedViewHasItsElementsAndNotWhatLiesBetween) {
  const Function mark = kernel_with("y[int(i) - 64] = 1;");
  const std::vector<std::array<std::int64_t, 3>> cases = {{1, 5, 20}, {-20, 2, 7}, {1, 3, -12},
                                                          {1, 2, 15}, {16, 1, 6},  {-1, -2, -6}};
  for (const auto& strides : cases) {
    y_ = zeros(stream_, {kThreads}, DType::int32);
    std::vector<int> expected(kThreads);
    for (int index = 0; index < 2 * 3 * 2; ++index) {
      expected[64 + index % 2 * strides[0] + index / 2 % 3 * strides[1] + index / 6 * strides[2]] =
          1;
    }
    mark.dispatch(stream_, bindings().buffer(1, Array::strided(y_.buffer(), DType::int32, {2, 3, 2},
                                                               strides, 64 * sizeof(int))));
    EXPECT_EQ(stream_.take_findings().at(0).count, std::ranges::count(expected, 0));
    EXPECT_THAT(y(), Each(1));
  }
}

TEST_F(Bounds, BytesAndNullBuffersHaveBoundsToo) {
  const Function copy = kernel_with("y[i] = x == nullptr ? x[0] : x[i];");
  copy.dispatch(stream_, bindings().value(0, std::array{5, 6, 7}).rebind(Threads(4), 32));
  EXPECT_EQ(stream_.take_findings().at(0).variable->size, 12);
  const std::vector<int> values = y();
  EXPECT_THAT(std::span(values).first(4), ElementsAre(5, 6, 7, 0));

  copy.dispatch(stream_, bindings().null_buffer(0));
  EXPECT_THAT(summarize(stream_.take_findings()),
              ElementsAre("doubtful_binding none:101", "out_of_bounds x load:1"));
}

TEST_F(Bounds, AThreadgroupArrayCannotReachItsNeighbour) {
  EXPECT_THAT(check(R"(
      threadgroup int first[32], second[32];
      if (t < 32) second[t] = 7;
      first[t] = 1;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = second[t % 32] + sized[t + 64];)"),
              ElementsAre("out_of_bounds first store:3", "out_of_bounds sized load:5"));
  EXPECT_THAT(y(), Each(7));
}

TEST_F(Bounds, LocalsAreCheckedHoweverTheIndexBecomesKnown) {
  constexpr std::string_view kHelpers = R"(
      int fourth(thread int* values) { return values[4]; }
      struct Holder { thread int* values; int at(int k) { return values[k]; } };)";
  EXPECT_THAT(check(R"(
      int a[4] = {1, 2, 3, 4}, b[4] = {1, 2, 3, 4}, c[4] = {1, 2, 3, 4}, d[4] = {1, 2, 3, 4};
      a[x[t]] = 9;
      int sum = fourth(b) + Holder{c}.at(-1);
      for (int k = 0; k <= 4; ++k) sum += d[k];
      y[i] = sum + a[3];)",
                    kHelpers),
              ElementsAre("out_of_bounds a store:2", "out_of_bounds b load:101",
                          "out_of_bounds c load:102", "out_of_bounds d load:4"));
  EXPECT_EQ(y()[3], 19);
  EXPECT_EQ(y()[4], 14);
}

TEST_F(Bounds, APointerKeepsItsVariableInMemoryAndThroughChoices) {
  EXPECT_THAT(check(R"(
      int small[2] = {1, 2}, large[8] = {3, 4, 5, 6, 7, 8, 9, int(i)};
      thread int* rows[2] = {small, large};
      y[i] = rows[x[i] % 2][7];)"),
              ElementsAre("out_of_bounds small load:3"));
  EXPECT_EQ(y()[100], 0);
  EXPECT_EQ(y()[101], 101);

  EXPECT_THAT(check("constant int* table = i % 2 ? kLong : kShort;\ny[i] = table[x[2]];",
                    "constant int kShort[2] = {1, 2};\nconstant int kLong[3] = {3, 4, 5};"),
              ElementsAre("out_of_bounds kShort load:2"));
  EXPECT_EQ(y()[1], 5);
}

TEST_F(Bounds, ConstantTablesAreChecked) {
  EXPECT_THAT(check("y[i] = kTable[t] + entry(3);",
                    "constant int kTable[3] = {4, 5, 6};\nint entry(int k) { return kTable[k]; }"),
              ElementsAre("out_of_bounds kTable load:1", "out_of_bounds kTable load:101"));
  EXPECT_EQ(y()[2], 6);
  EXPECT_EQ(y()[3], 0);
}

TEST_F(Bounds, AMemberArrayAndARowHaveTheirOwnBounds) {
  EXPECT_THAT(check(R"(
      Pair pair = {{1, 2}, 3};
      pair.items2[x[2]] = 9;
      threadgroup int tile[8][8];
      tile[t / 8][t % 8] = 1;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = pair.after + tile[0][x[8]] + (&tile[0][0])[t];)",
                    "struct Pair { int items2[2]; int after; };"),
              ElementsAre("out_of_bounds pair.items2 store:2", "out_of_bounds tile[] load:6"));
  EXPECT_THAT(y(), Each(11));
}

TEST_F(Bounds, AMemberOfOneElementMayStandForMany) {
  EXPECT_THAT(check("y[i] = ((device const List*)x)->items[t];",
                    "struct List { int count; int items[1]; };"),
              IsEmpty());
  EXPECT_EQ(y()[9], 10);
}

TEST_F(Bounds, AVectorIsJudgedWholeAndMovedAsInAPlainRun) {
  EXPECT_THAT(check(R"(
      if (i == 0) *(device int4*)(y + 1) = int4(5);
      if (i == 1) *(device packed_int4*)(y + 126) = int4(5);
      if (i == 2) y[64] = int4(*(device const int4*)(x + 2)).y + 50;
      if (i == 3) y[65] = *(device const int*)((device const char*)x + 6) + 60;
      if (i == 4) *(threadgroup int2*)(sized + 1) = int2(1);)"),
              ElementsAre("misaligned sized store:5", "misaligned x load:3", "misaligned x load:4",
                          "misaligned y store:1", "out_of_bounds y store:2"));
  std::vector<int> expected(kThreads, -1);
  for (const int index : {1, 2, 3, 4, 126, 127}) expected[index] = 5;
  expected[64] = 53;
  expected[65] = (2 << 16) + 60;
  EXPECT_EQ(y(), expected);
}

TEST_F(Bounds, AlignmentIsThatOfTheAddressAndNotOfTheOffset) {
  const Array shifted(x_.buffer(), DType::int32, {100}, sizeof(int));
  kernel_with(
      "int4 v = *(device const int4*)x;\ny[i] = v.x;\nv = *(device const int4*)(x + 3);\ny[i] += "
      "v.y;")
      .dispatch(stream_, bindings().buffer(0, shifted));
  EXPECT_THAT(summarize(stream_.take_findings()), ElementsAre("misaligned x load:1"));
  EXPECT_THAT(y(), Each(6));
}

TEST_F(Bounds, AStructWithABfloatVectorIsLoadedWhole) {
  EXPECT_THAT(check(R"(
      Record record = ((device const Record*)x)[t % 8];
      if (x[i] == 0) return;
      y[i] = record.a[0] + int(record.v.x + record.v.y);)",
                    "struct Record { short a[4]; ushort b[2]; packed_bfloat2 v; };"),
              IsEmpty());
  EXPECT_EQ(y()[3], 12);
}

TEST_F(Bounds, ALongCopyStopsAtTheEnd) {
  EXPECT_THAT(check("if (i == 0) *(device Block*)(y + 100) = *(device const Block*)x;",
                    "struct Block { int values[40]; };"),
              ElementsAre("out_of_bounds y store:1"));
  EXPECT_EQ(y()[127], 27);
}

TEST_F(Bounds, ARefusedAtomicChangesNothingAndGivesZero) {
  EXPECT_THAT(check(R"(
      int old = atomic_fetch_add_explicit((device atomic_int*)y + 128 + i, 5, memory_order_relaxed);
      y[i] = old;)"),
              ElementsAre("out_of_bounds y atomic_update:1"));
  EXPECT_THAT(y(), Each(0));
}

TEST_F(Bounds, AnArgumentBufferReachesOnlyWhatTheDispatchUses) {
  const Function fill = load(R"(
      struct Row { device int* values; };
      kernel void fill(constant Row& row, uint i [[thread_position_in_grid]]) { row.values[i] = 3; })")
                            .function("fill");
  Dispatch dispatch = Dispatch(Threads(kThreads), 32).value(0, y_.device_address());
  fill.dispatch(stream_, dispatch);
  EXPECT_THAT(summarize(stream_.take_findings()), ElementsAre("out_of_bounds store:3"));
  EXPECT_THAT(y(), Each(-1));

  fill.dispatch(stream_, dispatch.use(y_, Usage::write));
  EXPECT_THAT(y(), Each(3));
  fill.dispatch(stream_, dispatch.rebind(Threads(kThreads + 1), 32));
  EXPECT_EQ(stream_.take_findings().at(0).access.offset, kThreads * sizeof(int));
}

TEST_F(Bounds, AKernelSeesTheAddressesThatTheHostDoes) {
  kernel_with(R"(
      if (i == 0) *(device ulong*)y = ulong(x + 1);
      if (i == 1) y[2] = (x == y) + 10 * (x + 4 > y) + 100 * int(x + 3 - y);
      if (i == 2) y[3] = *(device const int*)(ulong(x + 9) & ~15ul);)")
      .dispatch(stream_, bindings().buffer(1, x_));
  const std::vector<std::uint32_t> values = stream_.read<std::uint32_t>(x_);
  EXPECT_EQ(values[0] | std::uint64_t{values[1]} << 32, x_.device_address() + sizeof(int));
  EXPECT_EQ(values[2], 311);
  EXPECT_EQ(values[3], 8);
}

/// The shape of a fault in a shipped matrix-vector kernel: each SIMD-group writes a tile of rows.
TEST_F(Bounds, ATileOfRowsPastTheOutputIsFound) {
  const Function rows = kernel_with(R"(
      for (int row = 0; row < 4; ++row) {
        int sum = simd_sum(x[t % 32] * row);
        if (t % 32 == 0) y[i / 32 * 4 + row] = sum;
      })");
  rows.dispatch(stream_, bindings().buffer(1, Array(y_.buffer(), DType::int32, {16})));
  EXPECT_THAT(stream_.take_findings(), IsEmpty());
  rows.dispatch(stream_, bindings().buffer(1, Array(y_.buffer(), DType::int32, {13})));
  const auto findings = stream_.take_findings();
  ASSERT_THAT(summarize(findings), ElementsAre("out_of_bounds y store:3"));
  EXPECT_EQ(findings[0].count, 3);
}

}  // namespace
}  // namespace ingot::test
